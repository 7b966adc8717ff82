---
railyard_cluster_name: railyard  # noqa: var-naming[no-role-prefix]
railyard_network:  # noqa: var-naming[no-role-prefix]
railyard_expected_gpus:  # noqa: var-naming[no-role-prefix]
railyard_expected_adapters:  # noqa: var-naming[no-role-prefix]
railyard_gpu_model:  # noqa: var-naming[no-role-prefix]
railyard_gpu_count:  # noqa: var-naming[no-role-prefix]
railyard_placement: []  # noqa: var-naming[no-role-prefix]
preflight_min_free_mib: 2048
preflight_check_installs: true
preflight_max_clock_skew: 60
preflight_allow_unsupported_os: false
preflight_foreign_variables: []
preflight_shortcut: true
preflight_sysfs: /sys
