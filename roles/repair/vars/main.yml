---
repair_plan: "{{ preflight_plan.host_plans[inventory_hostname].repair }}"
repair_cluster_plan: "{{ preflight_plan.cluster_plans.repair }}"
