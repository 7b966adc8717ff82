---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install NVIDIA's container toolkit
    description: >-
      Downloads what Enroot and Docker need, and installs the toolkit that gives containers their GPUs. It also removes
      the hooks of container features that have been turned off.
    options:
      container_toolkit_enabled:
        type: bool
        default: true
        description: >-
          Whether to install NVIDIA's container toolkit on GPU nodes that run Enroot or Docker. Containers see no GPU
          without the toolkit.
      container_toolkit_url:
        type: str
        default: "https://nvidia.github.io/libnvidia-container"
        description: >-
          The address of the container toolkit's apt repository, or of a mirror. It is not used on nodes for which
          Railyard sets up NVIDIA's CUDA repository, which also has the toolkit.
      container_toolkit_key_sha256:
        type: str
        description: >-
          The SHA-256 checksum of the signing key of the container toolkit's repository. If unset, the key is not
          checked and the run warns.
