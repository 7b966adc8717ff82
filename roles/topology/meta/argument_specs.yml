---
argument_specs:
  main:
    short_description: Discover the network's layout and set IPoIB addresses
    description: >-
      Reads each host's hardware again once its drivers are loaded, scans the InfiniBand fabric, and completes the plan
      for Slurm and NCCL. It also gives the adapters the addresses of rdma_ipoib_networks.
