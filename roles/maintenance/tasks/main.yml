---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'maintenance') }}"
  tags: [always]

- name: Refuse a reboot that is not allowed
  ansible.builtin.fail:
    msg: reboot_allowed is off. Turn it on, or leave this node out with --limit.
  when: not maintenance_is_window and maintenance_is_rebooted and not lookup('railyard.gpu.setting', 'reboot_allowed')

- name: Set the window
  when: maintenance_is_window
  block:
    - name: Reserve or free the nodes
      railyard.gpu.slurm_maintenance:
        state: "{{ 'absent' if maintenance_action == 'cancel' else 'present' }}"
        start: "{{ lookup('railyard.gpu.setting', 'maintenance_start') }}"
        minutes: "{{ lookup('railyard.gpu.setting', 'maintenance_minutes') }}"
        text: "{{ lookup('railyard.gpu.setting', 'maintenance_message') }}"
      run_once: true
      delegate_to: "{{ groups.slurm_controller | first }}"
      register: maintenance_window

    - name: Tell users at login
      railyard.gpu.ensure:
        files: "{{ maintenance_window.files }}"
      when: group_names | intersect(['slurm_login', 'slurm_controller']) | length > 0

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ maintenance_window.lines }}"
      run_once: true

- name: Choose the nodes to reboot
  ansible.builtin.add_host: {name: "{{ item }}", groups: [railyard_rebooting]}
  loop: "{{ [] if maintenance_is_window else ansible_play_hosts | intersect(maintenance_compute_nodes) | sort }}"
  changed_when: false
