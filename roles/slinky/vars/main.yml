---
slinky_cluster_plan: "{{ preflight_plan.cluster_plans.slinky }}"
