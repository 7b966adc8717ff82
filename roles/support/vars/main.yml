---
support_controller: "{{ groups.slurm_controller | default([]) | first | default(inventory_hostname) }}"
