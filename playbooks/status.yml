---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Show how the cluster is doing
  hosts: "{{ groups | railyard.gpu.members_of(['slurm_controller', 'slurm_login', 'gpu_nodes', 'cpu_nodes', 'provider_slurm']) }}"
  gather_facts: false
  tasks:
    - name: Ask Slurm
      railyard.gpu.status:
      run_once: true  # noqa: run-once[task]
      delegate_to: "{{ (groups.slurm_controller | default([]) + groups.slurm_login | default([]) + ansible_play_hosts) | first }}"
      register: status_result

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ status_result.lines }}"
      run_once: true  # noqa: run-once[task]
