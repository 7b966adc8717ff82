---
prometheus_plan: "{{ preflight_plan.host_plans[inventory_hostname].prometheus }}"
prometheus_cluster_plan: "{{ preflight_plan.cluster_plans.prometheus }}"
prometheus_message: !unsafe "{{ .CommonLabels.cluster }}:{{ range or .Alerts.Firing .Alerts }} {{ .Annotations.summary }}.{{ end }}"
