---
- name: See what would go
  railyard.gpu.provider: &removal
    cluster: "{{ destroy_cluster }}"
    state: absent
    delete_volumes: "{{ destroy_volumes | bool }}"
    delete_reservations: "{{ destroy_reservations | bool }}"
  check_mode: true
  changed_when: false
  register: destroy_preview

- name: List it
  ansible.builtin.debug:
    msg: >-
      {{ (destroy_preview.changes or ['Nothing to remove.'])
         + ['Kept, and still costs money: '] | product(destroy_preview.kept | default([])) | map('join') }}

- name: Remove it
  when: destroy_preview.changes | length > 0 and not ansible_check_mode
  block:
    - name: Need the cluster's name
      ansible.builtin.fail:
        msg: Nothing was removed. To remove all that is listed above, add -e destroy_confirm={{ destroy_cluster }}
      when: destroy_confirm != destroy_cluster

    - name: Give it back
      railyard.gpu.provider: *removal
