---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install and configure Slurm
    description: >-
      Sets up the controllers, the accounting database, the compute nodes and the login nodes. A new configuration is
      tested first, and is refused if it would cost a job.
    options:
      slurm_conf:
        type: dict
        default: {}
        description: Extra settings for slurm.conf, by key. A null value removes one of Railyard's settings.
      slurm_cgroup_conf:
        type: dict
        default: {}
        description: Extra settings for cgroup.conf, by key. A null value removes one of Railyard's settings.
      slurm_dbd_conf:
        type: dict
        default: {}
        description: >-
          Extra settings for slurmdbd.conf, by key, which are kept out of logs and diffs. A null value removes one of
          Railyard's settings.
      slurm_config_overrides:
        type: bool
        default: false
        description: >-
          Whether slurmd accepts the CPUs and memory that slurm.conf gives a node even if its hardware has fewer. Use it
          only for simulated nodes.
      slurm_partitions:
        type: list
        elements: dict
        default: []
        description: >-
          The cluster's partitions. If empty, there is the default partition gpu with the group gpu_nodes, and the
          partition cpu if the group cpu_nodes has hosts.
        options:
          name:
            type: str
            required: true
            description: The name of the partition.
          groups:
            type: list
            elements: str
            default: [gpu_nodes]
            description: The inventory groups whose nodes belong to the partition.
          default:
            type: bool
            default: false
            description: >-
              Whether jobs that name no partition go to this one. If no partition says so, the first in the list is the
              default.
          options:
            type: dict
            description: >-
              Extra settings for the partition's line in slurm.conf, such as MaxTime, by key. A null value removes one
              of Railyard's settings.
      slurm_accounts:
        type: list
        elements: dict
        default: []
        description: >-
          The Slurm accounts that jobs are charged to. Once any account or QOS is declared, only users who have an
          account can submit jobs.
        options:
          name:
            type: str
            required: true
            description: The name of the account.
          parent:
            type: str
            default: root
            description: The account above this one, which is root or another entry of slurm_accounts.
          fairshare:
            type: int
            default: 1
            description: The account's fair-share weight, relative to the other accounts with the same parent.
          max_gpus:
            type: int
            description: The most GPUs that all the account's jobs may hold at once. If unset, there is no limit.
          qos:
            type: list
            elements: str
            default: [normal]
            description: The names of the QOS that the account's jobs may use. The first is the account's default.
          users:
            type: list
            elements: str
            description: >-
              The login names of all the account's users, and Unix groups written as @name. A user who is not listed is
              taken out of the account. The groups are looked up again every minute.
          max_gpu_hours:
            type: int
            description: >-
              The GPU hours that the account and those below it may use in each slurm_budget_period. If unset, there is
              no limit.
          options:
            type: dict
            description: >-
              Further settings of the account by their names in sacctmgr, such as MaxSubmitJobs. One that you take out
              goes back to Slurm's default.
      slurm_qos:
        type: list
        elements: dict
        default: []
        description: >-
          The qualities of service (QOS) that jobs can ask for, each with a priority and limits. Once any account or QOS
          is declared, only users who have an account can submit jobs.
        options:
          name:
            type: str
            required: true
            description: The name of the QOS, which jobs give with --qos.
          priority:
            type: int
            default: 0
            description: The priority of jobs with this QOS. Jobs with a higher number are favoured.
          max_time:
            type: str
            description: >-
              The longest time that a job with this QOS may run, in Slurm's format and in quotes, such as "1-12:00:00".
              If unset, there is no limit.
          max_gpus:
            type: int
            description: The most GPUs that all jobs with this QOS may hold at once. If unset, there is no limit.
          max_gpus_per_user:
            type: int
            description: The most GPUs that one user's jobs with this QOS may hold at once. If unset, there is no limit.
          max_gpus_per_job:
            type: int
            description: The most GPUs that one job with this QOS may have. If unset, there is no limit.
          max_jobs_per_user:
            type: int
            description: The most jobs with this QOS that one user may run at once. If unset, there is no limit.
          max_gpu_hours:
            type: int
            description: >-
              The GPU hours that all jobs with this QOS may use in each slurm_budget_period. If unset, there is no limit.
          preempts:
            type: list
            elements: str
            description: The names of the QOS whose running jobs must make room for jobs with this one.
          preempt_mode:
            type: str
            choices: [requeue, cancel]
            description: What happens to a job with this QOS when it is preempted. If unset, it is requeued.
          grace_seconds:
            type: int
            description: How long a preempted job with this QOS has between SIGTERM and its end. If unset, it has no time.
          usage_factor:
            type: raw
            description: >-
              The factor by which this QOS's use counts towards budgets and fair share, such as 0.5. If unset, it is 1.
          flags:
            type: list
            elements: str
            description: The flags of the QOS by their names in sacctmgr, such as NoDecay.
          options:
            type: dict
            description: >-
              Further settings of the QOS by their names in sacctmgr, such as MaxSubmitJobsPerUser. One that you take
              out goes back to Slurm's default.
      slurm_budget_period:
        type: str
        default: "monthly"
        choices: [daily, weekly, monthly, quarterly, yearly, none]
        description: >-
          How often the GPU hours that count against max_gpu_hours are set back to zero. Once there is a budget, fair
          share starts afresh at the same moments.
      slurm_max_leavers:
        type: int
        default: 20
        description: >-
          If more users than this disappear from the groups of slurm_accounts at once, none of them loses an account or
          a job, since the directory may be broken.
      slurm_refuse_impossible_jobs:
        type: bool
        description: >-
          Whether a job that is over a limit of its partition, QOS or account is refused when it is submitted, instead of
          waiting for ever. If unset, it is true except on a cluster that version 0.1.0 built or that was adopted.
      slurm_private_tmp:
        type: bool
        description: >-
          Whether each job has its own /tmp and /dev/shm, which are deleted when it ends. It can change only while no
          job runs. If unset, it is true except on a cluster that version 0.1.0 built or that was adopted.
      slurm_private_tmp_dir:
        type: str
        default: "/var/lib/slurm"
        description: >-
          The local directory of every node in whose folder job-tmp the jobs' own /tmp are kept. It can change only
          while no job runs.
      slurm_plugstack:
        type: list
        elements: str
        default: []
        description: >-
          Extra lines for plugstack.conf that load your own SPANK plugins, such as "optional /usr/lib/example.so". Every
          host gets the same lines.
      slurm_topology:
        type: str
        default: "auto"
        choices: [auto, infiniband, lldp, variables, none]
        description: >-
          Where the switches in topology.conf come from: a scan of the InfiniBand fabric, LLDP, the variable
          slurm_switches alone, or nowhere. With auto, Railyard scans the InfiniBand fabric if a bare-metal GPU node can
          read it.
      slurm_switches:
        type: list
        elements: str
        default: []
        description: >-
          The names of the switches above this node, from its leaf switch upwards, for topology.conf. If empty, Railyard
          finds them as slurm_topology says.
      slurm_node:
        type: dict
        default: {}
        description: >-
          Extra settings for this node's line in slurm.conf, such as Weight or Features, by key. A null value removes
          one of Railyard's settings.
      slurm_reserved_cores:
        type: int
        default: 0
        description: The number of CPU cores on this node that are kept for the system and not given to jobs.
      slurm_reserved_memory_mib:
        type: int
        description: >-
          The memory on this node that is kept for the system and not given to jobs, in MiB. If unset, it is 5% of the
          node's memory, but at least 512 MiB and at most 32 GiB.
      slurm_restrict_ssh:
        type: bool
        default: true
        description: >-
          Whether users may log in to a compute node over SSH only while they have a job there. A node that is also a
          login node or a controller is never restricted.
      slurm_ssh_admins:
        type: list
        elements: str
        default: []
        description: >-
          Extra users, and groups written as @name, who may log in to a compute node without a job there. Root and users
          with full sudo rights always may.
      slurm_repository:
        type: dict
        description: >-
          An apt repository from which to install Slurm. If unset, Slurm comes from the distribution's archive.
        options:
          url:
            type: str
            required: true
            description: The address of the repository, without a password.
          suite:
            type: str
            default: ./
            description: The suite of the repository, or ./ for a flat repository.
          components:
            type: list
            elements: str
            description: The components of the repository, such as main. Leave this out for a flat repository.
          key:
            type: str
            required: true
            description: The text of the repository's public signing key, as gpg --armor --export prints it.
          names:
            type: str
            default: schedmd
            choices: [schedmd, debian]
            description: >-
              Whether the repository's packages are named as SchedMD names them (slurm-smd-slurmd) or as Debian does
              (slurmd).
