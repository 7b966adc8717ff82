---
base_packages: []
base_time_enabled: true
base_time_servers: []
base_proxy:
base_proxy_exceptions: []
