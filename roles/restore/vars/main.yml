---
restore_slurm_hosts: >-
  {{ ['slurm_controller', 'slurm_login', 'gpu_nodes', 'cpu_nodes'] | select('in', groups) | map('extract', groups)
     | flatten | unique }}
restore_witnesses: "{{ (restore_slurm_hosts | reject('eq', inventory_hostname) | list)[:4] }}"
restore_members: "{{ (restore_slurm_hosts + groups.nfs_server | default([]) + groups.monitoring | default([]) + restore_kubernetes_hosts) | unique }}"
restore_addresses: "{{ restore_members | map('extract', hostvars) | map(attribute='ansible_host', default='') }}"
restore_control_plane: "{{ groups.kubernetes_control_plane | default([]) }}"
restore_kubernetes_hosts: "{{ restore_control_plane + groups.kubernetes_nodes | default([]) }}"
restore_kubernetes_is_lost: >-
  {{ restore_control_plane | length > 0 and not restore_etcd.results | map(attribute='has_data', default=true) | select | list }}
restore_kubernetes_line: >-
  {{ 'Kubernetes gets the objects of the backup.' if restore_kubernetes_is_lost
     else 'Kubernetes keeps its objects, because a control-plane host has data or does not answer.' }}
