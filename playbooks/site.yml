---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Bring the hosts to their planned state
  hosts: ~^(slurm_controller|slurm_login|gpu_nodes|cpu_nodes|nfs_server|monitoring)$
  gather_facts: false
  become: true
  roles: [railyard.gpu.cluster]

- name: Verify the cluster
  hosts: ~^(slurm_controller|slurm_login|gpu_nodes|cpu_nodes|nfs_server|monitoring)$
  gather_facts: false
  become: true
  roles:
    - {role: railyard.gpu.verify, tags: [always]}
