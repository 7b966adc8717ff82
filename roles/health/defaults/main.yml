---
health_enabled: true
health_interval: 30
health_tool_timeout: 60
health_hung_seconds: 600
health_programs: []
health_skip: []
health_drain: true
health_drain_xids: []
health_ignore_xids: []
health_port_gbps:
health_port_errors: 100
health_min_free_mib: 1024
health_shared_percent: 30
health_strikes: 5
health_max_reboots: 0
health_max_drained: auto
