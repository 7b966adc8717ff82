---
# Removing a node, losing the controller, and a standby.
scenario:
  name: recovery
  test_sequence: [destroy, create, converge, verify, destroy]
