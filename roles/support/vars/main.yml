---
support_controller: "{{ groups[groups | railyard.gpu.controller_group] | default([]) | first | default(inventory_hostname) }}"
