---
accept_plan: "{{ preflight_plan.host_plans[inventory_hostname].accept }}"
# The role also runs on clusters that Railyard did not build, so it has no plan to give an empty variable its default.
accept_defaults: "{{ lookup('ansible.builtin.file', role_path ~ '/defaults/main.yml') | from_yaml }}"
accept_options:
  nodes: "{{ accept_nodes }}"
  partition: "{{ accept_partition }}"
  account: "{{ accept_account }}"
  reservation: "{{ accept_reservation }}"
  drained: "{{ accept_drained | default(false, true) | bool }}"
  drain_failed: "{{ accept_drain_failed | default(false, true) | bool }}"
  burn_in_seconds: "{{ accept_burn_in_seconds | default(0, true) }}"
  python: "{{ accept_python | default(accept_defaults.accept_python, true) }}"
  minutes: "{{ accept_minutes | default(accept_defaults.accept_minutes, true) }}"
  step_seconds: "{{ accept_step_seconds | default(accept_defaults.accept_step_seconds, true) }}"
  skip: "{{ accept_skip | default(accept_defaults.accept_skip, true) }}"
  dcgm_level: "{{ accept_dcgm_level | default(accept_defaults.accept_dcgm_level, true) }}"
  nccl_program: "{{ accept_nccl_program | default(accept_defaults.accept_nccl_program, true) }}"
  mpi: "{{ accept_mpi | default(accept_defaults.accept_mpi, true) }}"
  node_busbw: "{{ accept_node_busbw }}"
  fabric_busbw: "{{ accept_fabric_busbw }}"
  storage_path: "{{ accept_storage_path }}"
  storage_mib: "{{ accept_storage_mib | default(accept_defaults.accept_storage_mib, true) }}"
  storage_seconds: "{{ accept_storage_seconds | default(accept_defaults.accept_storage_seconds, true) }}"
  storage_mbps: "{{ accept_storage_mbps }}"
  storage_iops: "{{ accept_storage_iops }}"
accept_submit_host: >-
  {{ (groups.slurm_controller | default([]) + groups.slurm_login | default([]) + ansible_play_hosts) | first }}
accept_limited_to: >-
  {{ ansible_play_hosts | intersect(groups.gpu_nodes | default([])) if ansible_limit is defined else [] }}
accept_saved_in: "{{ accept_report_dir | default(accept_defaults.accept_report_dir, true) }}"
accept_saved_as: "{{ accept_saved_in | expanduser | realpath }}/accept-{{ accept_result.stamp }}"
