---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Gather evidence for a vendor
  hosts: "{{ groups | railyard.gpu.members_of(['gpu_nodes', 'cpu_nodes', 'kubernetes_nodes']) }}"
  gather_facts: false
  become: true
  roles: [railyard.gpu.support]
