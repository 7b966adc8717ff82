---
base_packages: []
base_time_enabled: true
base_time_servers: []
