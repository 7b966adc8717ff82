---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install Weka's client
    description: >-
      Installs Weka's agent on hosts that have a Weka mount in storage_mounts. Slurm keeps the client's cores and memory
      away from jobs.
    options:
      weka_mode:
        type: str
        default: "dpdk"
        choices: [dpdk, udp]
        description: >-
          How Weka's client uses the network. With dpdk it takes whole CPU cores for itself, and with udp it takes none
          and is slower.
      weka_cores:
        type: int
        default: 1
        description: >-
          The number of CPU cores that Weka's client takes when weka_mode is dpdk. Jobs do not get these cores.
      weka_interfaces:
        type: list
        elements: str
        default: []
        description: >-
          The network interfaces that Weka's client uses when weka_mode is dpdk, such as ib0 or eth1/10.1.0.5/16. They
          are needed everywhere except on AWS.
      weka_memory_mib:
        type: int
        description: >-
          The memory that is kept for Weka's client and not given to jobs, in MiB. If unset, it is 5120 MiB for each of
          the client's cores, or 5120 MiB in all when weka_mode is udp.
      weka_installer_url:
        type: str
        description: >-
          The address of the installer of Weka's agent. If unset, it is downloaded from the first backend server of the
          first Weka mount.
      weka_installer_sha256:
        type: str
        description: >-
          The SHA-256 checksum of the installer of Weka's agent. If unset, the installer is not checked and the run
          warns.
