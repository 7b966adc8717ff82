---
- name: Put changed prologs and epilogs on trial
  railyard.gpu.script_trials:
    digests: "{{ scripts_deployment.digests }}"
  when: scripts_deployment.digests | length > 0
  register: scripts_tried

- name: Install your scripts, and run those that are due
  railyard.gpu.ensure:
    files: "{{ scripts_deployment.files }}"
    commands: "{{ scripts_deployment.commands }}"
  notify: changed
