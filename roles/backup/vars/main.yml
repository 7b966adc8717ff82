---
backup_plan: "{{ preflight_plan.host_plans[inventory_hostname].backup }}"
backup_is_scheduled: "{{ backup_plan.scheduled is not none }}"
