---
exporters_dcgm:
