---
dependencies: [railyard.gpu.exporters, railyard.gpu.prometheus, railyard.gpu.grafana, railyard.gpu.logs]
