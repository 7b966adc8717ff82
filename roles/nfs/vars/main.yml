---
nfs_plan: "{{ preflight_plan.host_plans[inventory_hostname].nfs }}"
nfs_cluster_plan: "{{ preflight_plan.cluster_plans.nfs }}"
