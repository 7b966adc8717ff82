---
argument_specs:
  check:
    short_description: Discovers every host, plans the run and lists every problem, without changing anything.
    options:
      railyard_cluster_name:
        type: str
        description: The cluster's name in Slurm. It is fixed at the first run.
      railyard_network:
        type: str
        description: >-
          The IPv4 network on which Slurm talks, such as 10.1.0.0/16. Without it a host keeps its recorded address,
          else the one that Ansible connects to, else that of its default route.
      railyard_expected_gpus:
        type: int
        description: How many GPUs the node should have. Without it, its board, its peers and its record decide.
      railyard_expected_adapters:
        type: int
        description: How many InfiniBand adapters the node should have. Without it, its peers and its record decide.
      railyard_gpu_model:
        type: str
        description: Set by the inventory plugins, for your own rules.
      railyard_gpu_count:
        type: int
        description: Set by the inventory plugins. A node with fewer GPUs is at fault.
      railyard_placement:
        type: list
        elements: str
        description: Set by the inventory plugins. The node's place from its rack or switch upwards, used when no other is known.
      preflight_min_free_mib:
        type: int
        description: The free space that / and /var each need, beyond what is still to be installed.
      preflight_check_installs:
        type: bool
        description: Skip a host on which apt could not install the planned packages, or whose disk could not hold them.
      preflight_max_clock_skew:
        type: int
        description: How many seconds a host's clock may differ from the controller's.
      preflight_allow_unsupported_os:
        type: bool
        description: Go on with a system that Railyard does not know. It needs apt and systemd.
      preflight_foreign_variables:
        type: list
        elements: str
        description: Variables of your own that look like misspelt ones of Railyard's.
      preflight_sysfs:
        type: str
        description: Where discovery reads sysfs.
