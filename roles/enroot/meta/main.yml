---
dependencies: [railyard.gpu.container_toolkit]
