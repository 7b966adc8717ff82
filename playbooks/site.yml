---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Bring the hosts to their planned state
  hosts: ~^(slurm_controller|slurm_login|gpu_nodes|cpu_nodes|nfs_server|monitoring)$
  gather_facts: false
  become: true
  roles:
    - {role: railyard.gpu.base, tags: [base]}
    - {role: railyard.gpu.cuda, tags: [gpu]}
    - {role: railyard.gpu.nccl, tags: [gpu]}
    - {role: railyard.gpu.storage, tags: [storage]}
    - {role: railyard.gpu.users, tags: [users]}
    - {role: railyard.gpu.slurm, tags: [slurm]}
    - {role: railyard.gpu.pyxis, tags: [containers]}
    - {role: railyard.gpu.docker, tags: [containers]}
    - {role: railyard.gpu.tcpxo, tags: [gpu]}
    - {role: railyard.gpu.example, tags: [containers]}

- name: Verify the cluster
  hosts: ~^(slurm_controller|slurm_login|gpu_nodes|cpu_nodes|nfs_server|monitoring)$
  gather_facts: false
  become: true
  roles:
    - {role: railyard.gpu.verify, tags: [always]}
