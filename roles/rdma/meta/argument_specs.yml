---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install the RDMA stack for InfiniBand or RoCE
    description: >-
      Installs the adapters' drivers and tools, keeps the adapters' names stable across reboots, and can run a subnet
      manager.
    options:
      rdma_stack:
        type: str
        default: "auto"
        choices: [auto, inbox, doca, existing, none]
        description: >-
          The RDMA software to use: the distribution's own (inbox), NVIDIA's DOCA-OFED (doca), what the host already has
          (existing), or none. With auto, a host keeps an installed OFED, and otherwise gets inbox if it has Mellanox
          adapters.
      rdma_gpudirect:
        type: str
        default: "auto"
        choices: [auto, dmabuf, peermem, none]
        description: >-
          How network adapters reach GPU memory. With auto, that is DMA-BUF where the driver and kernel support it, else
          peermem on a host with OFED, else none.
      rdma_doca_version:
        type: str
        description: >-
          The release of DOCA to install, spelt like its folder in the repository. It is required when rdma_stack is
          doca.
      rdma_doca_url:
        type: str
        default: "https://linux.mellanox.com/public/repo/doca"
        description: The address under which DOCA's repositories are found, or that of a mirror with the same folders.
      rdma_doca_key_url:
        type: str
        description: >-
          The address of DOCA's signing key, which is read as binary if it ends in .gpg and as armoured text otherwise.
          If unset, it is the file doca_keyring.gpg in the release's repository.
      rdma_doca_key_sha256:
        type: str
        description: The SHA-256 checksum of DOCA's signing key. If unset, the key is not checked and the run warns.
      rdma_ipoib_networks:
        type: list
        elements: str
        default: []
        description: >-
          The IPv4 networks for IP over InfiniBand, one for each compute adapter in the order of their PCI bus ids. If
          empty, Railyard gives the adapters no addresses.
      rdma_opensm:
        type: bool
        default: false
        description: >-
          Whether to run the subnet manager OpenSM on this host. Set it on one or two hosts if no InfiniBand switch runs
          a subnet manager.
