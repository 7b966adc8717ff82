---
verify_cluster_plan: "{{ preflight_plan.cluster_plans.verify }}"
verify_controller: "{{ groups[groups | railyard.gpu.controller_group] | first }}"
verify_failed: "{{ ansible_play_hosts_all | difference(ansible_play_hosts + groups.provider_slurm | default([])) | sort }}"
verify_marks: "{{ hostvars | railyard.gpu.change_marks(ansible_play_hosts) }}"
verify_nodes: "{{ verify_cluster_plan.compute_nodes | dict2items | rejectattr('key', 'in', verify_failed) | map(attribute='value') }}"
verify_bad_nodes: "{{ verify_cluster.absent | default([]) + verify_trial.failed_nodes | default([]) }}"
