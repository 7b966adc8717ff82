---
# Kubernetes without Slurm: an upgrade, the loss of its control plane, and then three control-plane hosts.
scenario:
  name: kubernetes_alone
  test_sequence: [destroy, create, verify, destroy]
