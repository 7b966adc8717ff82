---
railyard_cluster_name: railyard
railyard_network:
railyard_expected_gpus:
railyard_expected_adapters:
preflight_min_free_mib: 2048
preflight_max_clock_skew: 60
preflight_allow_unsupported_os: false
preflight_foreign_variables: []
preflight_sysfs: /sys
