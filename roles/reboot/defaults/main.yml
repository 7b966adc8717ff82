---
reboot_allowed: true
reboot_timeout: 1800
