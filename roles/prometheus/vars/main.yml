---
prometheus_message: !unsafe "{{ .CommonLabels.cluster }}:{{ range .Alerts }} {{ .Annotations.summary }}.{{ end }}"
