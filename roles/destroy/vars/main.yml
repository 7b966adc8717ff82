---
destroy_cluster: "{{ railyard_cluster_name | default('railyard') }}"
