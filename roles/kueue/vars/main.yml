---
kueue_cluster_plan: "{{ preflight_plan.cluster_plans.kueue }}"
