---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Put the backup on the controller
  hosts: slurm_controller[0]
  gather_facts: false
  become: true
  roles: [railyard.gpu.restore]

- name: Build the controller around it
  hosts: slurm_controller[0]
  gather_facts: false
  become: true
  tasks:
    - name: Apply every role
      ansible.builtin.include_role: {name: railyard.gpu.cluster, public: true}
      when: not ansible_check_mode

    - name: Verify the cluster
      ansible.builtin.include_role: {name: railyard.gpu.verify}
      when: not ansible_check_mode
