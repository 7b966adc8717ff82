---
# The default lab: a controller, a login node and two GPU nodes, then faults, changes and growth.
scenario:
  name: training_cluster
