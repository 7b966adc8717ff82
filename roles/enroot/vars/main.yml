---
enroot_plan: "{{ preflight_host.containers.enroot }}"
enroot_wanted: >-
  {{ enroot_plan is not none and container_toolkit_fetched.gave_up is undefined and scratch_mounted.pending is undefined }}
enroot_cluster_credentials: "{{ hostvars[preflight_controller].enroot_credentials | default(enroot_credentials) }}"
