---
preflight_controller: "{{ groups.slurm_controller | default([]) | first | default(inventory_hostname) }}"
preflight_host: "{{ preflight_plan.hosts[inventory_hostname] }}"
