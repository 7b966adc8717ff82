---
verify_controller: "{{ groups.slurm_controller | first }}"
verify_failed: "{{ ansible_play_hosts_all | difference(ansible_play_hosts + groups.provider_slurm | default([])) | sort }}"
verify_nodes: >-
  {{ preflight_plan.nodes | selectattr('definition') | rejectattr('inventory_name', 'in', verify_failed)
     | map(attribute='name') }}
