---
slinky_enabled: false
slinky_node: true
slinky_login_port: 32222
slinky_version: 1.2.1
slinky_charts: oci://ghcr.io/slinkyproject/charts
