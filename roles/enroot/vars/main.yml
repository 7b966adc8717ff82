---
enroot_plan: "{{ preflight_plan.host_plans[inventory_hostname].enroot }}"
enroot_cluster_plan: "{{ preflight_plan.cluster_plans.enroot }}"
enroot_can_start: >-
  {{ enroot_plan is not none and query('railyard.gpu.outcome', 'container_toolkit', 'scratch') | map(attribute='finished') is all }}
enroot_cluster_credentials: "{{ lookup('railyard.gpu.setting', 'enroot_credentials') }}"
