---
dependencies: [railyard.gpu.nccl]
