---
argument_specs:
  main:
    short_description: NCCL's library, /etc/nccl.conf and its topology file.
    options:
      nccl_install:
        type: bool
        description: Install the library. Containers and PyTorch's wheels bring their own.
      nccl_version:
        type: str
        description: Such as 2.30.7. Without it, the newest for the CUDA release at the first run.
      nccl_conf:
        type: dict
        description: Settings for /etc/nccl.conf. They come before the image's own, and a null removes a setting.
      nccl_adapters:
        type: list
        elements: str
        description: The compute fabric's adapters, by RDMA name or bus id, where discovery chooses wrongly.
      nccl_pairing:
        type: list
        elements: dict
        description: For a VM that hides its PCIe switches, the devices that share each one.
        options:
          gpus: {type: list, elements: str, required: true, description: Bus ids.}
          adapters: {type: list, elements: str, description: RDMA names or bus ids.}
          numa_node: {type: int, description: "Without it, that of the first GPU."}
      nccl_topology_file:
        type: str
        description: A provider's topology file, as a path from the inventory's folder.
      nccl_topology:
        type: str
        choices: [auto, always, never]
        description: When a topology file is in force. With auto, only where NCCL cannot see the real one.
