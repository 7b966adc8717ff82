---
argument_specs:
  main:
    short_description: Weka's agent, on hosts that mount Weka.
    options:
      weka_mode:
        type: str
        choices: [dpdk, udp]
        description: DPDK takes whole cores. UDP takes none, and is slower.
      weka_cores:
        type: int
        description: The cores for DPDK. Jobs do not get them.
      weka_interfaces:
        type: list
        elements: str
        description: The interfaces for DPDK, as Weka's net option takes them. Needed on premises, and not on AWS.
      weka_memory_mib:
        type: int
        description: The memory that jobs leave to the client. By default 5120 for each of its cores.
      weka_installer_url:
        type: str
        description: The agent's installer. Without it, that of the first backend.
      weka_installer_sha256:
        type: str
        description: The checksum of that installer.
