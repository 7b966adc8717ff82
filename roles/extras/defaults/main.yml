---
extras_apptainer: []
extras_gdrcopy: []
extras_perf: false
