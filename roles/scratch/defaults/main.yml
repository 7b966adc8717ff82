---
scratch_devices: []
scratch_path: /scratch
