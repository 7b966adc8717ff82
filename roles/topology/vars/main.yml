---
topology_plan: "{{ preflight_plan.host_plans[inventory_hostname].topology }}"
topology_cluster_plan: "{{ preflight_plan.cluster_plans.topology }}"
