---
# Sixteen nodes, two of them slow.
scenario:
  name: large_cluster
  test_sequence: [destroy, create, verify, destroy]
