---
slurm_conf: {}
slurm_cgroup_conf: {}
slurm_dbd_conf: {}
slurm_config_overrides: false
slurm_partitions: []
slurm_accounts: []
slurm_qos: []
slurm_budget_period: monthly
slurm_max_leavers: 20
slurm_refuse_impossible_jobs:
slurm_private_tmp:
slurm_private_tmp_dir: /var/lib/slurm
slurm_plugstack: []
slurm_topology: auto
slurm_switches: []
slurm_node: {}
slurm_reserved_cores: 0
slurm_reserved_memory_mib:
slurm_restrict_ssh: true
slurm_ssh_admins: []
slurm_repository:
