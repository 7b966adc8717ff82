---
adopt_inventory_path: "{{ adopt_dir | expanduser | realpath }}/hosts.yml"
adopt_compute_nodes: "{{ groups.gpu_nodes | default([]) + groups.cpu_nodes | default([]) }}"
