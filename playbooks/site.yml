---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Bring the hosts to their planned state
  hosts: "{{ groups | railyard.gpu.members_of }}"
  gather_facts: false
  become: true
  vars: {railyard_own_playbook: true}
  tasks:
    - name: Apply every role
      ansible.builtin.import_role: {name: railyard.gpu.cluster, rolespec_validate: false}

- name: Verify the cluster
  hosts: "{{ groups | railyard.gpu.members_of }}"
  gather_facts: false
  become: true
  tasks:
    - name: Ask Slurm, and sum up
      ansible.builtin.import_role: {name: railyard.gpu.verify, rolespec_validate: false}
      tags: [always]
