---
# A Slurm that a script has built from Debian's packages is taken over under its jobs.
scenario:
  name: adopt
  test_sequence: [destroy, create, verify, destroy]
