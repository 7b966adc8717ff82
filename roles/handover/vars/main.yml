---
handover_plan: "{{ preflight_plan.host_plans[inventory_hostname].handover }}"
