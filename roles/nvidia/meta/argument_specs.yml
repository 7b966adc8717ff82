---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install NVIDIA's driver and configure the GPUs
    description: >-
      Installs the driver, Fabric Manager and IMEX at one version and holds them there, runs DCGM, and applies the GPUs'
      settings at each boot. It never replaces a working driver; the playbook upgrade does that.
    options:
      nvidia_driver_branch:
        type: int
        description: >-
          The branch of NVIDIA's driver to install, such as 580. If unset, a new node gets the oldest maintained branch
          that fits its GPUs and system, from the distribution's archive if that has one.
      nvidia_driver_version:
        type: str
        description: >-
          The exact version of NVIDIA's driver to install, in quotes, such as "580.178.04". If unset, a new node gets
          the newest version of its branch.
      nvidia_driver_modules:
        type: str
        default: "auto"
        choices: [auto, open, proprietary]
        description: >-
          Whether to install the open or the proprietary kernel modules. With auto, a node gets the open ones unless its
          GPUs cannot use them.
      nvidia_driver_origin:
        type: str
        default: "auto"
        choices: [auto, distribution, nvidia, existing]
        description: >-
          Whether the driver comes from the distribution's archive or from NVIDIA's repository; auto prefers the
          distribution where it has a maintained driver that fits. With existing, Railyard never installs a driver.
      nvidia_kernel:
        type: str
        description: >-
          The kernel to build or install modules for, as uname -r prints it. If unset, modules are built for the running
          kernel and the newest installed one.
      nvidia_mok_enrolled:
        type: bool
        default: false
        description: >-
          Whether you have enrolled DKMS's signing key with this host's Secure Boot. Until then, a host with Secure Boot
          can use only Ubuntu's signed modules.
      nvidia_gpu_models:
        type: list
        elements: dict
        default: []
        description: >-
          Descriptions of GPU models that Railyard does not know. Every run warns about such a GPU until it is listed
          here.
        options:
          device_id:
            type: str
            required: true
            description: >-
              The GPU's PCI device id, in quotes. It is the four digits after 10de in the output of lspci -nn.
          type:
            type: str
            required: true
            description: The GPU's type in Slurm, such as h100, in lower-case letters, digits and underscores.
          min_branch:
            type: int
            default: 0
            description: The oldest driver branch that supports the GPU, or 0 if every branch does.
          modules:
            type: str
            default: any
            choices: [any, open, proprietary]
            description: The kind of kernel modules that the GPU needs, or any if it runs on both.
      nvidia_repository_url:
        type: str
        default: "https://developer.download.nvidia.com/compute/cuda/repos"
        description: >-
          The address under which NVIDIA's CUDA repositories are found, or that of a mirror with the same folders.
      nvidia_keyring_sha256:
        type: str
        description: >-
          The SHA-256 checksum of the package cuda-keyring in NVIDIA's repository. If unset, the package is not checked
          and the run warns.
      nvidia_dcgm:
        type: bool
        default: true
        description: >-
          Whether to install and run DCGM 4, NVIDIA's GPU monitor. It is installed only on nodes whose CUDA packages
          come from NVIDIA's repository.
      nvidia_hold_kernel:
        type: bool
        default: true
        description: >-
          Whether to hold the kernel's packages, so that apt does not upgrade them. The driver's packages are always
          held.
      nvidia_power_limit:
        type: raw
        description: >-
          The power limit of each GPU, in watts such as 600, or as a share of its default limit such as 90%. If unset,
          Railyard leaves the limit as it is.
      nvidia_compute_mode:
        type: str
        default: "default"
        choices: [default, exclusive_process, prohibited]
        description: >-
          The compute mode of the GPUs. With default, processes can share a GPU; with exclusive_process, only one can
          use it; with prohibited, none can.
      nvidia_cpu_governor:
        type: str
        description: >-
          The CPU frequency governor to set on GPU nodes, such as performance. If unset, Railyard leaves the governor as
          it is.
      nvidia_disable_acs:
        type: bool
        default: false
        description: >-
          Whether to turn off Access Control Services (ACS) on every PCIe bridge, so that GPUs reach adapters directly.
          This weakens the isolation of devices, and is refused in a virtual machine.
      nvidia_user_counters:
        type: bool
        default: false
        description: >-
          Whether every user, and not only root, may read the GPUs' performance counters. On a running node, a change
          takes effect at the next reboot.
      nvidia_nvlink_domain:
        type: str
        description: >-
          Your name for the NVLink domain, such as a GB200 rack, that this node belongs to. If unset, IMEX does not run
          and NVLink does not reach beyond the node.
