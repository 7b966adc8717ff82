---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Upgrade drivers, kernels, packages and Slurm without losing jobs
    description: >-
      Changes versions, and makes the changes that site.yml left pending. It drains and upgrades one node first, the
      canary, and then the others in batches.
    options:
      upgrade_batch:
        type: raw
        default: "25%"
        description: >-
          How many nodes are upgraded at a time after the first, as a count such as 8 or a share such as 25%. Set it on
          the command line with -e, since the inventory's value is not used.
      upgrade_timeout:
        type: int
        default: 86400
        description: >-
          How long to wait for the jobs on one batch of nodes to end, in seconds. After that the upgrade stops.
      upgrade_health_timeout:
        type: int
        default: 300
        description: >-
          How long an upgraded node has to pass its health checks, in seconds. If it does not, the upgrade stops.
      upgrade_separate:
        type: bool
        default: true
        description: >-
          Whether to drain all the nodes that still have the old versions once the first upgraded node has passed, so
          that no job spans old and new nodes.
      upgrade_kernel:
        type: str
        description: The kernel to upgrade to, as uname -r prints it. If unset, the kernel stays as it is.
      upgrade_packages:
        type: list
        elements: str
        default: []
        description: Extra packages to upgrade, each written as name=version.
      upgrade_slurm:
        type: raw
        description: >-
          The release of Slurm to upgrade to, in quotes, such as "26.05". If unset, Slurm stays at its release.
      upgrade_rollback:
        type: bool
        default: false
        description: >-
          Whether to take each node back to the driver, kernel and packages that it had before its last upgrade.
