---
# One run, runs that are killed, and concurrent slices all give the same cluster.
scenario:
  name: same_result
  test_sequence: [destroy, create, verify, destroy]
