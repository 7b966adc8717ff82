---
# Containers, shared storage, and the example job through the loss of a node.
scenario:
  name: training_job
  test_sequence: [destroy, create, verify, destroy]
