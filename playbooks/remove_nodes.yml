---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Take nodes out of the cluster
  hosts: "{{ groups | railyard.gpu.controller_group }}[0]"
  gather_facts: false
  become: true
  roles: [railyard.gpu.remove_nodes]
