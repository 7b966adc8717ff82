---
argument_specs:
  main:
    short_description: The driver with its companions at one version, DCGM, and the GPUs' settings.
    options:
      nvidia_driver_branch:
        type: int
        description: Such as 580. Without it, the oldest maintained branch that fits.
      nvidia_driver_version:
        type: str
        description: An exact version, in quotes. By default, a new node gets the newest of its branch.
      nvidia_driver_modules:
        type: str
        choices: [auto, open, proprietary]
        description: The kernel modules. With auto, the open ones.
      nvidia_driver_origin:
        type: str
        choices: [auto, distribution, nvidia, existing]
        description: Where the driver comes from. With existing, none is ever installed.
      nvidia_kernel:
        type: str
        description: The kernel to build modules for. Without it, the running one and the newest installed.
      nvidia_mok_enrolled:
        type: bool
        description: DKMS signs with a key that Secure Boot on this host trusts.
      nvidia_gpu_models:
        type: list
        elements: dict
        description: GPUs that Railyard does not know.
        options:
          device_id: {type: str, required: true, description: "Its PCI device id, in quotes."}
          type: {type: str, required: true, description: Its type in Slurm.}
          min_branch: {type: int, default: 0, description: The oldest driver branch for it.}
          modules: {type: str, default: any, choices: [any, open, proprietary], description: The modules that it needs.}
      nvidia_repository_url:
        type: str
        description: NVIDIA's CUDA repositories, or a mirror of them.
      nvidia_keyring_sha256:
        type: str
        description: The checksum of that repository's cuda-keyring package.
      nvidia_dcgm:
        type: bool
        description: Install and run DCGM 4, where CUDA comes from NVIDIA's repository.
      nvidia_hold_kernel:
        type: bool
        description: Keep apt from moving the kernel. The driver's packages are always held.
      nvidia_power_limit:
        type: raw
        description: Watts for each GPU, or a share of its default such as 90%.
      nvidia_compute_mode:
        type: str
        choices: [default, exclusive_process, prohibited]
        description: The default lets processes share a GPU.
      nvidia_cpu_governor:
        type: str
        description: Such as performance.
      nvidia_disable_acs:
        type: bool
        description: Turn PCIe access control off on every bridge. It weakens isolation, and is refused in a VM.
      nvidia_user_counters:
        type: bool
        description: Let every user read the GPUs' performance counters.
      nvidia_nvlink_domain:
        type: str
        description: A name for the NVLink domain, such as a GB200 rack, that the node is in.
