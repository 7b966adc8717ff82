---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'destroy') }}"
  tags: [always]

- name: Find what would be removed
  railyard.gpu.provider: &removal
    cluster: "{{ destroy_cluster }}"
    state: absent
    delete_volumes: "{{ destroy_volumes | bool }}"
    delete_reservations: "{{ destroy_reservations | bool }}"
  check_mode: true
  changed_when: false
  register: destroy_preview

- name: List what would be removed and what would stay
  ansible.builtin.debug:
    msg: >-
      {{ (destroy_preview.changes or ['Nothing to remove.'])
         + ['Kept, and still costs money: '] | product(destroy_preview.kept | default([])) | map('join')
         + ['Cannot be released: '] | product(destroy_preview.failure_lines | default([])) | map('join')
         + destroy_preview.notices | default([]) }}

- name: Remove the cluster
  when: destroy_preview.changes | length > 0 and not ansible_check_mode
  block:
    - name: Require the cluster's name as confirmation
      ansible.builtin.fail:
        msg: Nothing was removed. To remove all that is listed above, add -e destroy_confirm={{ destroy_cluster }}
      when: destroy_confirm != destroy_cluster

    - name: Give the hosts back to the provider
      railyard.gpu.provider: *removal
      register: destroy_result

    - name: Show what the provider noted
      ansible.builtin.debug:
        msg: "{{ destroy_result.notices }}"
      when: destroy_result.notices | default([]) | difference(destroy_preview.notices | default([])) | length > 0

- name: Name the machines that were not released
  ansible.builtin.fail:
    msg: "{{ (['These machines are not released:'] + destroy_failures) | join('\n') }}"
  vars:
    destroy_failures: "{{ destroy_result.failure_lines | default(destroy_preview.failure_lines) | default([]) }}"
  when: destroy_failures | length > 0
