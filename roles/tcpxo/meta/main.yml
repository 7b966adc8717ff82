---
dependencies: [railyard.gpu.docker]
