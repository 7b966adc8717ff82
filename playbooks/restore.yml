---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Put the backup on the controller
  hosts: "{{ groups | railyard.gpu.controller_group }}[0]"
  gather_facts: false
  become: true
  roles: [railyard.gpu.restore]

# A lost Kubernetes is rebuilt too. Other hosts join only if no true record of them is left, since without one they
# would drop out of Slurm.
- name: Rebuild the controller from the backup
  hosts: >-
    {{ [groups | railyard.gpu.controller_group ~ '[0]']
       + hostvars[groups[groups | railyard.gpu.controller_group][0]].restore_rebuilt | default([]) }}
  gather_facts: false
  become: true
  tasks:
    - name: Apply every role
      ansible.builtin.include_role: {name: railyard.gpu.cluster, public: true}
      when: not ansible_check_mode

    - name: Verify the cluster
      ansible.builtin.include_role: {name: railyard.gpu.verify}
      when: not ansible_check_mode

    - name: Say what the restore did
      ansible.builtin.debug:
        msg: "{{ restore_staged.lines + slurm_restored.lines | default([]) }}"
      when: restore_staged.lines is defined and not ansible_check_mode
