---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Check every host and plan the run
    description: >-
      Reads each host's hardware and software, checks the variables, decides what the other roles will do and lists
      every problem. It changes nothing.
    options:
      railyard_cluster_name:
        type: str
        default: "railyard"
        description: >-
          The cluster's name in Slurm, in up to 40 lower-case letters, digits, hyphens and underscores. It cannot be
          changed after the first run.
      railyard_network:
        type: str
        description: >-
          The IPv4 network that Slurm uses, such as 10.1.0.0/16. If unset, a host uses the address that it had in
          earlier runs, else the one that Ansible connects to, else that of its default route.
      railyard_expected_gpus:
        type: int
        description: >-
          The number of GPUs that this node should have; a node with fewer is skipped and drained. If unset, the number
          follows from its board, or else from similar nodes and from what it had before.
      railyard_expected_adapters:
        type: int
        description: >-
          The number of InfiniBand adapters that this node should have; a node with fewer is skipped and drained. If
          unset, the number follows from similar nodes and from what it had before.
      railyard_gpu_model:
        type: str
        description: >-
          The node's GPU model as its provider reports it. The inventory plugins set this for use in your own groups and
          conditions, and no role reads it.
      railyard_gpu_count:
        type: int
        description: >-
          The node's number of GPUs as its provider reports it, which the inventory plugins set. A node with fewer is
          skipped and drained, unless railyard_expected_gpus or its board gives the number.
      railyard_placement:
        type: list
        elements: str
        default: []
        description: >-
          The node's position as its provider reports it, from its rack or switch upwards, which the inventory plugins
          set. It goes into topology.conf when neither slurm_switches nor the network gives a position.
      preflight_min_free_mib:
        type: int
        default: 2048
        description: >-
          The disk space that must be free on both / and /var, in MiB, on top of what the run will install. A host with
          less is skipped.
      preflight_check_installs:
        type: bool
        default: true
        description: >-
          Whether to ask apt beforehand if it can install the planned packages, and to skip a host where it cannot or
          where they would not fit on the disk.
      preflight_max_clock_skew:
        type: int
        default: 60
        description: >-
          The most by which a host's clock may differ from the first controller's, in seconds. A host beyond that is
          skipped.
      preflight_allow_unsupported_os:
        type: bool
        default: false
        description: >-
          Whether to continue on an operating system that Railyard does not support, instead of skipping the host. The
          system still needs apt and systemd.
      preflight_foreign_variables:
        type: list
        elements: str
        default: []
        description: The names of your own variables that preflight should not report as misspellings of Railyard's.
      preflight_shortcut:
        type: bool
        default: true
        description: >-
          Whether, inside Railyard's own playbooks, discovery checks all the earlier declarations of railyard.gpu.ensure
          in one trip to the host, so that tasks that still hold make no trip of their own. Setting this to false makes
          every task go to the host.
      preflight_sysfs:
        type: str
        default: "/sys"
        description: The directory on the host in which Railyard reads sysfs. Change it only for simulated hardware.
  check:
    short_description: Discover and plan, without failing a host that is in no cluster
