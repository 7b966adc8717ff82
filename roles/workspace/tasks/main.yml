---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply base
  ansible.builtin.import_role: {name: railyard.gpu.base, tasks_from: apply}

- name: Apply workspace
  ansible.builtin.import_role: {name: railyard.gpu.workspace, tasks_from: apply}
