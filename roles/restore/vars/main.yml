---
restore_slurm_hosts: >-
  {{ ['slurm_controller', 'slurm_login', 'gpu_nodes', 'cpu_nodes'] | select('in', groups) | map('extract', groups)
     | flatten | unique }}
restore_witnesses: "{{ (restore_slurm_hosts | reject('eq', inventory_hostname) | list)[:4] }}"
restore_members: "{{ (restore_slurm_hosts + groups.nfs_server | default([]) + groups.monitoring | default([])) | unique }}"
restore_addresses: "{{ restore_members | map('extract', hostvars) | map(attribute='ansible_host', default='') }}"
