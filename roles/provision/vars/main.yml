---
provision_machines: >-
  {{ (provision_redeploy.split(',') if provision_redeploy is string else provision_redeploy or [])
     | map('trim') | map('lower') | select | unique }}
provision_controller: "{{ groups.slurm_controller | default([]) | first | default(none) }}"
