---
storage_mounts: []
storage_timeout: 120
