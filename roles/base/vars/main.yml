---
base_plan: "{{ preflight_plan.host_plans[inventory_hostname].base }}"
base_cluster_plan: "{{ preflight_plan.cluster_plans.base }}"
