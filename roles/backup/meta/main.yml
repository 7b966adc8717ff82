---
dependencies: []
