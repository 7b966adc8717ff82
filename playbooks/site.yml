---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Bring the hosts to their planned state
  hosts: "{{ groups | railyard.gpu.members_of }}"
  gather_facts: false
  become: true
  vars: {railyard_own_playbook: true}
  roles: [railyard.gpu.cluster]

- name: Verify the cluster
  hosts: "{{ groups | railyard.gpu.members_of }}"
  gather_facts: false
  become: true
  roles:
    - {role: railyard.gpu.verify, tags: [always]}
