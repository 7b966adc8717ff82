---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Check that the cluster runs jobs, and print the run's summary
    description: >-
      Drains the nodes that preflight found faulty, waits for the others to register with Slurm, runs a test job and
      prints a summary. Put it in a play of its own, after the other roles.
    options:
      verify_job:
        type: bool
        default: true
        description: Whether to run a short test job on idle nodes after a run that changed something.
      verify_timeout:
        type: int
        default: 120
        description: >-
          How long to wait for nodes to register with Slurm, and again for the test job to finish, in seconds.
