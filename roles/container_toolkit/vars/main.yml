---
container_toolkit_plan: "{{ preflight_plan.host_plans[inventory_hostname].container_toolkit }}"
