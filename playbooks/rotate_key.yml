---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Replace the munge key
  hosts: "{{ groups | railyard.gpu.members_of(['slurm_controller', 'slurm_login', 'gpu_nodes', 'cpu_nodes']) }}"
  gather_facts: false
  become: true
  roles: [railyard.gpu.rotate_key]
