---
- name: Ask for a backup
  ansible.builtin.fail:
    msg: "{{ restore_archive | default('restore_archive', true) }} is no file. Name the backup with -e restore_archive=FILE."
  when: restore_archive is falsy or restore_archive | expanduser | realpath is not file

- name: Bring the backup to the controller
  block:
    - name: Make a private directory
      ansible.builtin.tempfile: {state: directory, path: /var/tmp, prefix: railyard-}
      check_mode: false
      register: restore_transit

    - name: Copy the backup
      ansible.builtin.copy:
        src: "{{ restore_archive | expanduser | realpath }}"
        dest: "{{ restore_transit.path }}/backup.tar.gz"
        mode: "0600"
      check_mode: false
      diff: false

    - name: Verify it, and put its records and secrets in place
      railyard.gpu.restore:
        archive: "{{ restore_transit.path }}/backup.tar.gz"
        overwrite: "{{ restore_overwrite }}"
  always:
    - name: Clear up
      ansible.builtin.file: {path: "{{ restore_transit.path }}", state: absent}
      check_mode: false
      when: restore_transit.path is defined
