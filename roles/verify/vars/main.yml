---
verify_controller: "{{ groups.slurm_controller | first }}"
verify_failed: "{{ ansible_play_hosts_all | difference(ansible_play_hosts + groups.provider_slurm | default([])) | sort }}"
verify_settings: "{{ preflight_discovered.settings }}"
verify_marks: "{{ hostvars | railyard.gpu.change_marks(ansible_play_hosts) }}"
# Without its driver a node has not shown that the fault for which it was drained is gone.
verify_unready: "{{ preflight_plan.hosts.values() | selectattr('network', 'none') | selectattr('gpu') | map(attribute='name') }}"
verify_nodes: >-
  {{ preflight_plan.nodes | selectattr('definition') | rejectattr('inventory_name', 'in', verify_failed)
     | map(attribute='name') }}
