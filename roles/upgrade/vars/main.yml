---
upgrade_controller: "{{ groups.slurm_controller | first }}"
upgrade_host_plan: "{{ preflight_plan.hosts[inventory_hostname] | default({}) }}"
upgrade_driver: "{{ upgrade_host_plan.gpu.wanted_driver | default(none) }}"
upgrade_needs_reboot: "{{ upgrade_host_plan.gpu.needs_reboot | default(false) }}"
