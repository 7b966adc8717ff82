---
dependencies: [railyard.gpu.munge, railyard.gpu.scripts]
