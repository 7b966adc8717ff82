---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Back the cluster up
  hosts: "{{ groups | railyard.gpu.controller_group }}[0]"
  gather_facts: false
  roles: [railyard.gpu.backup]
