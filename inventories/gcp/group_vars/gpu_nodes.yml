---
scratch_devices: [/dev/disk/by-id/google-local-nvme-ssd-*]
