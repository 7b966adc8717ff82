---
argument_specs:
  main:
    short_description: The controller, accounting, compute nodes and login nodes.
    options:
      slurm_conf:
        type: dict
        description: Keys of slurm.conf to set. A null removes one of Railyard's.
      slurm_cgroup_conf:
        type: dict
        description: The same for cgroup.conf.
      slurm_dbd_conf:
        type: dict
        description: The same for slurmdbd.conf. That file is treated as a secret.
      slurm_config_overrides:
        type: bool
        description: Have slurmd believe slurm.conf rather than the hardware. For simulated nodes.
      slurm_partitions:
        type: list
        elements: dict
        description: Replaces the partitions gpu (of gpu_nodes, the default) and cpu (of cpu_nodes).
        options:
          name: {type: str, required: true, description: The partition's name.}
          groups: {type: list, elements: str, default: [gpu_nodes], description: The inventory groups of its nodes.}
          default: {type: bool, default: false, description: Whether jobs go here by default. Otherwise the first is.}
          options: {type: dict, description: "Keys of its line in slurm.conf, such as MaxTime. A null removes one."}
      slurm_accounts:
        type: list
        elements: dict
        description: Accounts. Declaring any account or QOS means that only users with an account can submit jobs.
        options:
          name: {type: str, required: true, description: The account's name.}
          parent: {type: str, default: root, description: Another of these accounts.}
          fairshare: {type: int, default: 1, description: Its share among its siblings.}
          max_gpus: {type: int, description: The most GPUs that its jobs hold at once.}
          qos: {type: list, elements: str, default: [normal], description: The QOS it may use. The first is its default.}
          users: {type: list, elements: str, description: All its users.}
      slurm_qos:
        type: list
        elements: dict
        description: Qualities of service. A limit that is left out is lifted.
        options:
          name: {type: str, required: true, description: The name that --qos takes.}
          priority: {type: int, default: 0, description: Higher goes first.}
          max_time: {type: str, description: "The longest job, in quotes, such as 1-12:00:00."}
          max_gpus: {type: int, description: For all its jobs together.}
          max_gpus_per_user: {type: int, description: For one user's jobs together.}
          max_gpus_per_job: {type: int, description: For one job.}
          max_jobs_per_user: {type: int, description: Running at once.}
      slurm_plugstack:
        type: list
        elements: str
        description: Lines of plugstack.conf for SPANK plugins of your own. Every host gets them.
      slurm_topology:
        type: str
        choices: [auto, infiniband, lldp, variables, none]
        description: Where topology.conf comes from. With auto, from the InfiniBand fabric if a node can read it.
      slurm_switches:
        type: list
        elements: str
        description: This node's switches, from its leaf upwards. They outrank what is discovered.
      slurm_node:
        type: dict
        description: Keys of this node's line in slurm.conf, such as Weight or Features. A null removes one.
      slurm_reserved_cores:
        type: int
        description: Cores that jobs do not get.
      slurm_reserved_memory_mib:
        type: int
        description: Memory that jobs do not get. By default a twentieth, but at least 512 MiB and at most 32 GiB.
      slurm_restrict_ssh:
        type: bool
        description: Let users SSH to a compute node only while they have a job there.
      slurm_ssh_admins:
        type: list
        elements: str
        description: Users, and groups written as @name, who may always SSH. Root and full sudo users always may.
      slurm_repository:
        type: dict
        description: An apt repository with Slurm, in place of the system's own packages.
        options:
          url: {type: str, required: true, description: Its address.}
          suite: {type: str, default: ./, description: "Its suite, or ./ for a flat repository."}
          components: {type: list, elements: str, description: Its components. A flat repository has none.}
          key: {type: str, required: true, description: "Its signing key, ASCII-armoured."}
          names: {type: str, default: schedmd, choices: [schedmd, debian], description: Whose package names it uses.}
