---
maintenance_action: announce
maintenance_start:
maintenance_minutes: 240
maintenance_message:
maintenance_batch: "25%"
maintenance_timeout: 86400
