---
# A control plane of three hosts: its creation, an upgrade that is interrupted, and the loss of all three.
scenario:
  name: kubernetes_three_hosts
  test_sequence: [destroy, create, verify, destroy]
