---
accept_nodes:
accept_partition:
accept_account:
accept_reservation:
accept_drained: false
accept_drain_failed: false
accept_burn_in_seconds: 0
accept_python: python3
accept_minutes: 120
accept_step_seconds: 1800
accept_skip: []
accept_dcgm_level: 2
accept_nccl_program: all_reduce_perf
accept_mpi: pmix
accept_node_busbw:
accept_fabric_busbw:
accept_storage_path:
accept_storage_mib: 1024
accept_storage_seconds: 10
accept_storage_mbps:
accept_storage_iops:
accept_report_dir: reports
accept_schedule:
