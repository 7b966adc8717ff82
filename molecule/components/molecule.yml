---
# Each host component in a play of its own, on hosts that are in no group and no cluster.
scenario:
  name: components
  test_sequence: [destroy, create, verify, destroy]
