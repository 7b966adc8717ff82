---
argument_specs:
  variables:
    short_description: Take the old scheduler off a node that moves between Slurm and Kubernetes
    description: A node with work stays as it is, and the run's summary calls its move pending.
    options: {}
