---
- name: Install your scripts, and run those that are due
  railyard.gpu.ensure:
    files: "{{ scripts_deployment.files }}"
    commands: "{{ scripts_deployment.commands }}"
  vars:
    scripts_deployment: >-
      {{ lookup('railyard.gpu.scripts', *preflight_host.script_kinds, slurm_gid=preflight_plan.slurm_ids[1]) }}
  when: preflight_host.script_kinds | length > 0
  notify: changed
