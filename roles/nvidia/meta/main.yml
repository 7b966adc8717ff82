---
dependencies: [railyard.gpu.rdma]
