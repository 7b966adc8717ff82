---
argument_specs:
  main:
    short_description: Drains skipped nodes, asks Slurm about the rest, runs a job and sums up. It needs a play of its own.
    options:
      verify_job:
        type: bool
        description: Run a test job after a change.
      verify_timeout:
        type: int
        description: The seconds that nodes have to register, and the test job to finish.
