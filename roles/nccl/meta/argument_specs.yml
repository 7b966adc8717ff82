---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install and configure NCCL
    description: >-
      Installs NCCL's library on GPU nodes, and writes /etc/nccl.conf and, where NCCL needs one, a topology file.
    options:
      nccl_install:
        type: bool
        default: true
        description: >-
          Whether to install NCCL's library on the host. Containers and PyTorch's wheels bring their own, and
          /etc/nccl.conf is written either way.
      nccl_version:
        type: str
        description: >-
          The release of NCCL to install, such as 2.30.7. If unset, a node gets the newest build for its CUDA release at
          its first run, and keeps it.
      nccl_conf:
        type: dict
        default: {}
        description: >-
          Extra settings for /etc/nccl.conf, by name, which take precedence over those of Railyard and of the host's
          image. A null value removes a setting.
      nccl_adapters:
        type: list
        elements: str
        default: []
        description: >-
          The network adapters that NCCL should use, by RDMA name (mlx5_0) or PCI bus id. If empty, Railyard takes the
          adapters of nccl_pairing, or else the model of adapter that is nearest to the GPUs.
      nccl_pairing:
        type: list
        elements: dict
        default: []
        description: >-
          For a virtual machine that hides its PCIe switches, one entry for each switch with the devices behind it.
          Railyard generates NCCL's topology file from this list, which must name each GPU once.
        options:
          gpus:
            type: list
            elements: str
            required: true
            description: The PCI bus ids of the GPUs behind this switch.
          adapters:
            type: list
            elements: str
            description: The network adapters behind this switch, by RDMA name or PCI bus id.
          numa_node:
            type: int
            description: The NUMA node that this switch belongs to. If unset, it is that of the entry's first GPU.
      nccl_topology_file:
        type: str
        description: >-
          The path of an NCCL topology file, such as your cloud provider's, starting at the inventory's folder. If
          unset, Railyard generates a file only for nccl_pairing or when nccl_topology is always.
      nccl_topology:
        type: str
        default: "auto"
        choices: [auto, always, never]
        description: >-
          When NCCL is told to use a topology file. With auto, that is only on a virtual machine that hides its PCIe
          switches; with always, Railyard generates a file if you give none.
