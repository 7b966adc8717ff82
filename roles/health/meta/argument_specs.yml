---
argument_specs:
  main:
    short_description: An agent on each compute node that drains it for a hardware fault, and brings it back.
    options:
      health_enabled:
        type: bool
        description: Run the health agent. When false, it is stopped and its prolog is removed.
      health_interval:
        type: int
        description: Seconds between rounds of checks. The kernel's log is read every second.
      health_tool_timeout:
        type: int
        description: Seconds after which nvidia-smi counts as hung.
      health_skip:
        type: list
        elements: str
        choices:
          [driver, gpus, memory, slowdown, pcie, fabric, xid, nvlink, acs, ports, subnet, mounts, disk, host_memory, nvme, adapter]
        description: Checks to leave out.
      health_drain:
        type: bool
        description: When false, it only reports.
      health_drain_xids:
        type: list
        elements: int
        description: More Xid codes that drain a node.
      health_ignore_xids:
        type: list
        elements: int
        description: Xid codes that mean nothing here.
      health_port_gbps:
        type: int
        description: The rate of the compute fabric's ports. By default, that of the node's fastest.
      health_port_errors:
        type: int
        description: Errors that a port may count within ten minutes.
      health_min_free_mib:
        type: int
        description: Free space that /, /var and /tmp need, or 2% of a smaller one.
      health_shared_percent:
        type: int
        description: A fault that can be shared drains no node once this share of the nodes has it.
      health_strikes:
        type: int
        description: A node stays out after this many drains within a week for one fault that cannot be shared.
      health_max_drained:
        type: raw
        description: >-
          How many nodes the agents may keep drained in the whole cluster, as a count or a share such as 10%.
          With auto it is a fifth of the nodes or three, whichever is more, and never all of two or more.
      health_max_reboots:
        type: int
        description: How often in a week an idle, drained node may reboot itself, when that is the remedy.
