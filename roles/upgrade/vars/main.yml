---
upgrade_controller: "{{ groups[groups | railyard.gpu.controller_group] | first }}"
# Empty for a host that the plan leaves out.
upgrade_host_plans: "{{ preflight_plan.host_plans[inventory_hostname] | default({}) }}"
upgrade_driver: "{{ upgrade_host_plans.nvidia.wanted_driver | default(none) }}"
upgrade_needs_reboot: "{{ upgrade_host_plans.nvidia.needs_reboot | default(false) }}"
