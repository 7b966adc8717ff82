---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: An agent on each compute node that drains it for a hardware fault, and brings it back.
    options:
      health_enabled:
        type: bool
        default: true
        description: Run the health agent. When false, it is stopped and its prolog is removed.
      health_interval:
        type: int
        default: 30
        description: Seconds between rounds of checks. The kernel's log is read every second.
      health_tool_timeout:
        type: int
        default: 60
        description: Seconds after which nvidia-smi counts as hung.
      health_hung_seconds:
        type: int
        default: 600
        description: When nvidia-smi has hung in every round for this many seconds, the check driver fails.
      health_programs:
        type: list
        elements: str
        default: []
        description: >-
          Absolute paths of your own checks, which the agent runs as root in every round. Exit status 0 passes, 1 warns
          and 2 fails, and the first line of output is the finding.
      health_skip:
        type: list
        elements: str
        default: []
        choices:
          [driver, gpus, memory, slowdown, pcie, fabric, xid, nvlink, acs, ports, subnet, mounts, disk, host_memory, nvme, adapter,
           memory_size, raid, pcie_errors, lockup, leftovers, programs]
        description: Health checks that are not run.
      health_drain:
        type: bool
        default: true
        description: Drain a node whose check fails. When false, the agent only reports the fault.
      health_drain_xids:
        type: list
        elements: int
        default: []
        description: Xid codes that drain a node, in addition to those that Railyard counts as hardware faults.
      health_ignore_xids:
        type: list
        elements: int
        default: []
        description: Xid codes that neither drain a node nor cause a warning.
      health_port_gbps:
        type: int
        description: The rate in Gb/s that every compute-fabric port must have. By default, that of the node's fastest port.
      health_port_errors:
        type: int
        default: 100
        description: The number of errors that a compute-fabric port may count within ten minutes before it fails.
      health_min_free_mib:
        type: int
        default: 1024
        description: The free space in MiB that /, /var and /tmp each need. A small file system needs only 2% of its size.
      health_shared_percent:
        type: int
        default: 30
        description: When this percentage of the nodes fail the same shared check, none is drained for it and an alert fires.
      health_strikes:
        type: int
        default: 5
        description: After this many drains within a week for the same fault of its own, a node stays drained until it is cleared.
      health_max_drained:
        type: raw
        default: "auto"
        description: >-
          How many nodes the agents may keep drained in the whole cluster, as a count or a share such as 10%.
          With auto it is a fifth of the nodes or three, whichever is more, and never all of two or more.
      health_max_reboots:
        type: int
        default: 0
        description: How many times a week an idle, drained node may reboot itself, when a reboot is the remedy for its fault.
