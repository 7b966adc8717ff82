---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Run the acceptance test
  hosts: "{{ groups | railyard.gpu.members_of(['slurm_controller', 'slurm_login', 'gpu_nodes', 'cpu_nodes', 'provider_slurm']) }}"
  gather_facts: false
  roles: [railyard.gpu.accept]
