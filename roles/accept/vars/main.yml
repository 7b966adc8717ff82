---
accept_options:
  nodes: "{{ accept_nodes }}"
  partition: "{{ accept_partition }}"
  account: "{{ accept_account }}"
  minutes: "{{ accept_minutes }}"
  step_seconds: "{{ accept_step_seconds }}"
  skip: "{{ accept_skip }}"
  dcgm_level: "{{ accept_dcgm_level }}"
  nccl_program: "{{ accept_nccl_program }}"
  mpi: "{{ accept_mpi }}"
  node_busbw: "{{ accept_node_busbw }}"
  fabric_busbw: "{{ accept_fabric_busbw }}"
  storage_path: "{{ accept_storage_path }}"
  storage_mib: "{{ accept_storage_mib }}"
  storage_seconds: "{{ accept_storage_seconds }}"
  storage_mbps: "{{ accept_storage_mbps }}"
  storage_iops: "{{ accept_storage_iops }}"
accept_submit_host: >-
  {{ (groups.slurm_controller | default([]) + groups.slurm_login | default([]) + ansible_play_hosts) | first }}
accept_limited_to: >-
  {{ ansible_play_hosts | intersect(groups.gpu_nodes | default([])) if ansible_limit is defined else [] }}
accept_saved_as: "{{ accept_report_dir | expanduser | realpath }}/accept-{{ accept_result.stamp }}"
