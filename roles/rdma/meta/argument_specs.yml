---
argument_specs:
  main:
    short_description: The RDMA stack, for InfiniBand or RoCE.
    options:
      rdma_stack:
        type: str
        choices: [auto, inbox, doca, existing, none]
        description: With auto, an installed OFED stays, and other hosts with Mellanox adapters get the system's own.
      rdma_gpudirect:
        type: str
        choices: [auto, dmabuf, peermem, none]
        description: How adapters reach GPU memory. With auto, DMA-BUF where it works, else peermem on OFED.
      rdma_doca_version:
        type: str
        description: The DOCA release, as its repository's folder is named. Required with doca.
      rdma_doca_url:
        type: str
        description: DOCA's repositories, or a mirror of them.
      rdma_doca_key_url:
        type: str
        description: DOCA's signing key, binary if the name ends in .gpg and else armoured. Without it, the release's doca_keyring.gpg.
      rdma_doca_key_sha256:
        type: str
        description: The checksum of their signing key.
      rdma_ipoib_networks:
        type: list
        elements: str
        description: One IPv4 network for each rail that gets an address, in the order of the adapters' bus ids.
      rdma_opensm:
        type: bool
        description: Run a subnet manager on this host. For fabrics whose switches run none.
