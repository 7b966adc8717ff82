---
maintenance_is_window: "{{ lookup('railyard.gpu.setting', 'maintenance_action') in ['announce', 'cancel'] }}"
# Every job depends on these hosts, whatever runs on them.
maintenance_server_groups: [slurm_controller, slurm_login, nfs_server, monitoring, provider_slurm, kubernetes_control_plane]
maintenance_servers: "{{ maintenance_server_groups | select('in', groups) | map('extract', groups) | flatten }}"
maintenance_compute_nodes: >-
  {{ ['gpu_nodes', 'cpu_nodes', 'kubernetes_nodes'] | select('in', groups) | map('extract', groups) |
     flatten | difference(maintenance_servers) }}
maintenance_is_rebooted: "{{ inventory_hostname in maintenance_compute_nodes }}"
