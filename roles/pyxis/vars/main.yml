---
pyxis_plan: "{{ preflight_plan.host_plans[inventory_hostname].pyxis }}"
pyxis_can_start: >-
  {{ pyxis_plan is not none and query('railyard.gpu.outcome', 'container_toolkit', 'scratch') | map(attribute='finished') is all }}
