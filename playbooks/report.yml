---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Report where the GPU time went
  hosts: "{{ groups | railyard.gpu.members_of(['slurm_controller', 'slurm_login', 'gpu_nodes', 'cpu_nodes', 'provider_slurm']) }}"
  gather_facts: false
  roles: [railyard.gpu.report]
