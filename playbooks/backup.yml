---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Back the cluster up
  hosts: slurm_controller[0]
  gather_facts: false
  roles: [railyard.gpu.backup]
