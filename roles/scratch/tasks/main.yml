---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply scratch
  ansible.builtin.import_role: {name: railyard.gpu.scratch, tasks_from: apply}
