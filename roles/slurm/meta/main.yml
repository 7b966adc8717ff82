---
dependencies: [railyard.gpu.topology, railyard.gpu.munge, railyard.gpu.scripts]
