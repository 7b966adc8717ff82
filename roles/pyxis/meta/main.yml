---
dependencies: [railyard.gpu.enroot]
