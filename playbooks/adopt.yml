---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Read the cluster or, once confirmed, claim it
  hosts: "{{ groups | railyard.gpu.members_of if adopt_confirm | default('') else 'slurm_controller[0]' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles: [railyard.gpu.adopt]

- name: Bring the hosts to their planned state
  hosts: "{{ groups | railyard.gpu.members_of if adopt_confirm | default('') and not ansible_check_mode else '!all' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Apply every role
      ansible.builtin.include_role: {name: railyard.gpu.cluster, public: true}

    - name: Retire the old configuration
      ansible.builtin.include_role: {name: railyard.gpu.adopt, tasks_from: finish}

    - name: Verify the cluster
      ansible.builtin.include_role: {name: railyard.gpu.verify}
