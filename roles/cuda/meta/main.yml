---
dependencies: [railyard.gpu.nvidia]
