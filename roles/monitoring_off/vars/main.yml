---
monitoring_off_cluster_plan: "{{ preflight_plan.cluster_plans.monitoring_off }}"
