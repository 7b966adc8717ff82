---
- name: Start the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start its hosts
      ansible.builtin.command: railyard lab up
      environment:
        RAILYARD_LAB: test
      changed_when: true

    - name: Find its inventory
      ansible.builtin.command: railyard lab inventory
      environment:
        RAILYARD_LAB: test
      register: lab_inventory
      changed_when: false

    - name: Hand Molecule that inventory, or the scenario's own
      ansible.builtin.template:
        src: "{{ lookup('ansible.builtin.first_found', [molecule_scenario_directory ~ '/hosts.yml.j2', lab_path]) }}"
        dest: "{{ molecule_ephemeral_directory }}/inventory/lab.yml"
        mode: "0644"
      vars:
        lab_path: "{{ lab_inventory.stdout }}"
        lab: "{{ (lookup('ansible.builtin.file', lab_path) | from_yaml).all }}"
