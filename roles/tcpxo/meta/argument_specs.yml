---
argument_specs:
  main:
    short_description: GPUDirect-TCPXO, on Google's A3 Mega. It brings Docker with it.
    options:
      tcpxo_enabled:
        type: bool
        description: Set it up on GPU nodes.
      tcpxo_plugin_image:
        type: str
        description: The image that installs NCCL and its plugin. Move the two tags together.
      tcpxo_rxdm_image:
        type: str
        description: The image of the receive-datapath manager.
      tcpxo_interfaces:
        type: list
        elements: str
        description: The system interface, then the eight for the GPUs.
      tcpxo_transport_url:
        type: str
        description: The repository of apt's transport for Artifact Registry, or a mirror.
      tcpxo_module_url:
        type: str
        description: The host of the kernel module's repository, or a mirror of it.
