---
- name: Manage the users
  when: preflight_plan.manage_users
  notify: changed
  block:
    - name: Remember the users' ids
      railyard.gpu.remember:
        cluster_name: "{{ preflight_plan.slurm.cluster_name }}"
        users: "{{ preflight_plan.users }}"
        groups: "{{ preflight_plan.groups }}"
      run_once: true
      delegate_to: "{{ preflight_controller }}"

    - name: Keep the users and their keys
      railyard.gpu.local_users:
        users: "{{ preflight_plan.users }}"
        groups: "{{ preflight_plan.groups }}"

    - name: Give the administrators sudo
      railyard.gpu.ensure:
        packages: [sudo]
        files:
          - path: /etc/sudoers.d/railyard
            content: "{{ lookup('ansible.builtin.template', 'sudoers.j2') }}"
            mode: "0440"
            validate: [visudo, -cf]
