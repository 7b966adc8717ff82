---
upgrade_batch: "25%"
upgrade_timeout: 86400
upgrade_health_timeout: 300
upgrade_separate: true
upgrade_kernel:
upgrade_packages: []
upgrade_slurm:
upgrade_rollback: false
