---
backup_is_scheduled: "{{ preflight_plan.backup is not none and inventory_hostname == groups.slurm_controller[0] }}"
