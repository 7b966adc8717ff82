---
cluster_plan: "{{ preflight_plan.host_plans[inventory_hostname].cluster }}"
cluster_host_plans: "{{ preflight_plan.host_plans[inventory_hostname] }}"
