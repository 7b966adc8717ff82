---
# From Debian 13's Slurm to that of Debian unstable, under a job.
scenario:
  name: slurm_upgrade
  test_sequence: [destroy, create, verify, destroy]
