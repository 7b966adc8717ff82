---
rdma_stack: auto
rdma_gpudirect: auto
rdma_doca_version:
rdma_doca_url: https://linux.mellanox.com/public/repo/doca
rdma_doca_key_url:
rdma_doca_key_sha256:
rdma_ipoib_networks: []
rdma_opensm: false
