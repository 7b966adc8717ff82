---
base_packages: []
base_unpinned_packages: []
base_guard_updates: true
base_time_enabled: true
base_time_servers: []
base_proxy:
base_proxy_exceptions: []
