---
provision_machines: >-
  {{ (provision_redeploy.split(',') if provision_redeploy is string else provision_redeploy or [])
     | map('trim') | map('lower') | select | unique }}
provision_controller: "{{ groups[groups | railyard.gpu.controller_group] | default([]) | first | default(none) }}"
