---
scripts_plan: "{{ preflight_plan.host_plans[inventory_hostname].scripts }}"
scripts_deployment: >-
  {{ lookup('railyard.gpu.scripts', *scripts_plan.kinds, slurm_gid=scripts_plan.slurm_gid) }}
