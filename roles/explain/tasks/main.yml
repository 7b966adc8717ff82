---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply health
  ansible.builtin.import_role: {name: railyard.gpu.health, tasks_from: apply}

- name: Apply explain
  ansible.builtin.import_role: {name: railyard.gpu.explain, tasks_from: apply}
