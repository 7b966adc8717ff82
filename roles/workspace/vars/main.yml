---
workspace_plan: "{{ preflight_plan.host_plans[inventory_hostname].workspace }}"
workspace_cluster_plan: "{{ preflight_plan.cluster_plans.workspace }}"
