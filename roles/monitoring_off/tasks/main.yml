---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply monitoring_off
  ansible.builtin.import_role: {name: railyard.gpu.monitoring_off, tasks_from: apply}
