---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Look for problems, without changing anything
  hosts: "{{ groups | railyard.gpu.members_of }}"
  gather_facts: false
  become: true
  roles: [railyard.gpu.preflight]

- name: Give the verdict
  hosts: "{{ groups | railyard.gpu.members_of }}"
  gather_facts: false
  tasks:
    - name: List what a run would fetch
      ansible.builtin.debug:
        msg: "{{ preflight_plan.fetches }}"
      run_once: true  # noqa: run-once[task]
      when: preflight_plan is defined

    - name: Fail the hosts that a run would skip
      ansible.builtin.fail:
        msg: "{{ preflight_plan.skipped_hosts[inventory_hostname] }}"
      when: inventory_hostname not in groups.provider_slurm | default([]) and inventory_hostname in preflight_plan.skipped_hosts
