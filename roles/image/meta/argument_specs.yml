---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Prepare one host to be copied as the image of GPU nodes
    description:
      - Installs the driver, CUDA, NCCL, the RDMA stack, Enroot and Slurm's packages, and configures no cluster.
      - Then removes the host's name, machine id, SSH host keys and munge key. Run it last, and shut the host down.
    options:
      railyard_image_gpu_model:
        type: str
        description: >-
          The GPU of the nodes that will boot the image, such as h100 or b200. Set it when the host is a virtual
          machine without that GPU. When it is unset, the host's own GPUs and adapters decide.
      railyard_image_nvswitch:
        type: bool
        default: true
        description: >-
          Whether the nodes that will boot the image have NVSwitches, as HGX boards do. It counts only together with
          railyard_image_gpu_model.
      railyard_image_infiniband:
        type: bool
        default: true
        description: >-
          Whether the nodes that will boot the image have NVIDIA's network adapters, and so need an RDMA stack. It
          counts only together with railyard_image_gpu_model.
