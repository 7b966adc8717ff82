---
dependencies: [railyard.gpu.preflight]
