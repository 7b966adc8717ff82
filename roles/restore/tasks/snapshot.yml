---
- name: Stage the snapshot on the first control-plane host
  delegate_to: "{{ restore_control_plane | first }}"
  block:
    - name: Make a private directory there
      ansible.builtin.tempfile: {state: directory, path: /var/tmp, prefix: railyard-}
      register: restore_snapshot_transit

    - name: Copy the backup there
      ansible.builtin.copy:
        src: "{{ restore_plain.path }}"
        dest: "{{ restore_snapshot_transit.path }}/backup.tar.gz"
        mode: "0600"
      diff: false

    - name: Unpack the snapshot
      railyard.gpu.kubernetes_snapshot:
        archive: "{{ restore_snapshot_transit.path }}/backup.tar.gz"
  always:
    - name: Clear up there
      ansible.builtin.file: {path: "{{ restore_snapshot_transit.path }}", state: absent}
      when: restore_snapshot_transit.path is defined
