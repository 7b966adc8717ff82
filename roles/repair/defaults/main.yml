---
repair_enabled: false
repair_dry_run: false
repair_steps: [reset, reboot, power-cycle]
repair_max_nodes: auto
repair_max_per_week: 5
repair_max_requeues: 10
repair_many_nodes: 4
repair_spare_nodes: 0
repair_boot_seconds: 1200
repair_page_command: []
repair_bmc_type:
repair_bmc_address:
repair_bmc_user:
repair_bmc_password:
repair_bmc_system:
repair_bmc_cipher_suite:
repair_bmc_certificate:
