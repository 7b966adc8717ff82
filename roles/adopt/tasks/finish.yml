---
- name: Put the host's own copy of Slurm's configuration aside
  railyard.gpu.slurm_adoption:
    step: finish
    runs_jobs: "{{ inventory_hostname in adopt_compute_nodes }}"
  when: "'slurm_controller' not in group_names and preflight_plan.host_plans[inventory_hostname].slurm.duties | length > 0"
