---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Announce or cancel a window, or choose the nodes to reboot
  hosts: "{{ groups | railyard.gpu.members_of(['slurm_controller', 'slurm_login', 'gpu_nodes', 'cpu_nodes', 'kubernetes_nodes']) }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles: [railyard.gpu.maintenance]

- name: Reboot one node, then batches
  hosts: railyard_rebooting
  gather_facts: false
  become: true
  serial: [1, "{{ maintenance_batch | default('25%', true) }}"]
  any_errors_fatal: true
  tasks:
    - name: Empty the batch, reboot it and return it
      ansible.builtin.include_role: {name: railyard.gpu.maintenance, tasks_from: batch}
