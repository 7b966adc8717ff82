---
prometheus_message: !unsafe "{{ .CommonLabels.cluster }}:{{ range or .Alerts.Firing .Alerts }} {{ .Annotations.summary }}.{{ end }}"
