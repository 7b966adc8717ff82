---
- name: Remove the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove its hosts
      ansible.builtin.command: railyard lab down --keep-cache
      environment:
        RAILYARD_LAB: test
      changed_when: true
