---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Show how the cluster is doing
  hosts: >-
    {{ groups | railyard.gpu.members_of(['slurm_controller', 'slurm_login', 'gpu_nodes', 'cpu_nodes',
       'nfs_server', 'monitoring', 'provider_slurm', 'kubernetes_control_plane', 'kubernetes_nodes']) }}
  gather_facts: false
  tasks:
    - name: Ask the schedulers
      railyard.gpu.status:
      # Only root on the controller can ask Kubernetes.
      become: "{{ groups.kubernetes_control_plane | default([]) | length > 0 }}"
      run_once: true  # noqa: run-once[task]
      delegate_to: "{{ (groups[groups | railyard.gpu.controller_group] | default([]) + groups.slurm_login | default([]) + ansible_play_hosts) | first }}"
      register: status_result

    - name: Ask each host which patches wait
      railyard.gpu.patch_state:
      when: "'provider_slurm' not in group_names"
      ignore_unreachable: true
      failed_when: false
      register: status_patches
      tags: [patches]

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ status_result.lines + (status_by_host | railyard.gpu.patch_lines if status_hosts | length > 0 and status_patches is defined else []) }}"
      vars:
        status_hosts: "{{ ansible_play_hosts | reject('in', groups.provider_slurm | default([])) }}"
        status_by_host: "{{ dict(status_hosts | zip(status_hosts | map('extract', hostvars, 'status_patches'))) }}"
      run_once: true  # noqa: run-once[task]
