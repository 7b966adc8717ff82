---
argument_specs:
  main:
    short_description: Carries out what site.yml leaves pending, on one canary and then in batches.
    options:
      upgrade_batch:
        type: raw
        description: Nodes at a time after the canary, as a count or a share. Set it with -e.
      upgrade_timeout:
        type: int
        description: Seconds to wait for the jobs of a batch.
      upgrade_health_timeout:
        type: int
        description: Seconds in which a changed node must pass its health checks.
      upgrade_separate:
        type: bool
        description: Once the canary has passed, drain all old nodes, so that no job spans old and new ones.
      upgrade_kernel:
        type: str
        description: The kernel to move to, as `uname -r` prints it.
      upgrade_packages:
        type: list
        elements: str
        description: More packages to move, each as name=version.
      upgrade_slurm:
        type: raw
        description: The release of Slurm to move to, such as "26.05".
      upgrade_rollback:
        type: bool
        description: Go back to the driver, kernel and packages that each node had before its last upgrade.
