---
argument_specs:
  main:
    short_description: Lets in SSH and the cluster's own networks, and nothing else.
    options:
      firewall_enabled:
        type: bool
        description: Turn it on. It needs railyard_network.
      firewall_trusted_networks:
        type: list
        elements: str
        description: More networks from which everything is let in, such as those of storage or RoCE.
      firewall_open_ports:
        type: list
        elements: int
        description: More TCP ports that anyone may reach.
