---
dependencies: [railyard.gpu.repositories, railyard.gpu.topology]
