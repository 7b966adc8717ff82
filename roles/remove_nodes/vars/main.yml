---
remove_nodes_cluster_plan: "{{ preflight_plan.cluster_plans.remove_nodes }}"
