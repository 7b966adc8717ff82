---
grafana_enabled: true
grafana_port: 3000
grafana_url: https://apt.grafana.com
grafana_key_sha256:
