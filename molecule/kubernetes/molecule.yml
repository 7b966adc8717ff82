---
# Real kubeadm, kubelet, containerd and etcd beside Slurm: pods with GPUs, faults, moving nodes, and the add-ons.
scenario:
  name: kubernetes
  test_sequence: [destroy, create, verify, destroy]
