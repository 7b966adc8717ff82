---
nccl_install: true
nccl_version:
nccl_conf: {}
nccl_adapters: []
nccl_pairing: []
nccl_topology_file:
nccl_topology: auto
