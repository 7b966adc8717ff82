---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Run a Slurm cluster in pods, with Slinky (experimental)
    description: The role kubernetes applies it.
    options:
      slinky_enabled:
        type: bool
        default: false
        description: >-
          Whether Kubernetes gets a Slurm cluster of its own. When it becomes false, that cluster and its jobs end at
          once, and its keys and saved state stay.
      slinky_node:
        type: bool
        default: true
        description: Whether this node gives all its GPUs to that cluster.
      slinky_login_port:
        type: int
        default: 32222
        description: The port, on every node, at which SSH reaches the login service.
      slinky_version:
        type: str
        default: "1.2.1"
        description: The version of Slinky's charts.
      slinky_charts:
        type: str
        default: "oci://ghcr.io/slinkyproject/charts"
        description: The address of Slinky's charts or of a mirror, or their directory on the first controller.
