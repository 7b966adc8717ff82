---
preflight_controller: "{{ groups[groups | railyard.gpu.controller_group] | default([]) | first | default(inventory_hostname) }}"
# For plays written against version 0.1.0. Each role reads its own plan instead.
preflight_host: "{{ preflight_plan.hosts[inventory_hostname] }}"
# A play's own check_mode does not show in ansible_check_mode.
preflight_only_looks: "{{ ansible_check_mode or upgrade_phase | default('') == 'looking' }}"
