---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply handover
  ansible.builtin.import_role: {name: railyard.gpu.handover, tasks_from: apply}
