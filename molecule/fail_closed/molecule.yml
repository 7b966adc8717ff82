---
# The default lab, with its daemons, stored files and disks broken under running jobs.
scenario:
  name: fail_closed
  test_sequence: [destroy, create, converge, verify, destroy]
