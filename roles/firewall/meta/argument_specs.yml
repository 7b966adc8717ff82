---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Set up a firewall that admits only SSH and the cluster's networks
    description: >-
      Installs nftables rules when firewall_enabled is set. New rules are removed again after five minutes unless a new
      SSH connection gets through them.
    options:
      firewall_enabled:
        type: bool
        default: false
        description: Whether to turn the firewall on. It requires railyard_network, from which all traffic is admitted.
      firewall_trusted_networks:
        type: list
        elements: str
        default: []
        description: >-
          Extra IPv4 networks, such as 10.2.0.0/16, from which the firewall admits all traffic. List those of storage
          and RoCE here.
      firewall_open_ports:
        type: list
        elements: int
        default: []
        description: Extra TCP ports that the firewall opens to every address. SSH is always open.
