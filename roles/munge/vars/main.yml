---
munge_plan: "{{ preflight_plan.host_plans[inventory_hostname].munge }}"
munge_cluster_plan: "{{ preflight_plan.cluster_plans.munge }}"
