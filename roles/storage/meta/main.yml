---
dependencies: [railyard.gpu.topology, railyard.gpu.nfs, railyard.gpu.lustre, railyard.gpu.weka, railyard.gpu.scratch]
