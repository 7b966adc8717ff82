---
prometheus_message: !unsafe "{{ .CommonLabels.cluster }}:{{ range or .Alerts.Firing .Alerts }} {{ .Annotations.summary }}.{{ end }}"
prometheus_settings: "{{ preflight_discovered.settings }}"
