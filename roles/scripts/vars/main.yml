---
scripts_deployment: >-
  {{ lookup('railyard.gpu.scripts', *preflight_host.script_kinds, slurm_gid=preflight_plan.slurm_ids[1]) }}
