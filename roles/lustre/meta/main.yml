---
dependencies: [railyard.gpu.repositories]
