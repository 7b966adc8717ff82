---
- name: Manage the users
  when: users_cluster_plan is not none
  notify: changed
  block:
    - name: Store the users' ids on the controller
      railyard.gpu.remember:
        cluster_name: "{{ users_cluster_plan.cluster_name }}"
        users: "{{ users_cluster_plan.users }}"
        groups: "{{ users_cluster_plan.groups }}"
      run_once: true
      delegate_to: "{{ preflight_controller }}"

    - name: Create the users, with their keys
      railyard.gpu.local_users:
        users: "{{ users_cluster_plan.users }}"
        groups: "{{ users_cluster_plan.groups }}"

    - name: Give the administrators sudo
      railyard.gpu.ensure:
        packages: [sudo]
        files:
          - path: /etc/sudoers.d/railyard
            content: "{{ lookup('ansible.builtin.template', 'sudoers.j2') }}"
            mode: "0440"
            validate: [visudo, -cf]
