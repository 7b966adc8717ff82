---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply topology
  ansible.builtin.import_role: {name: railyard.gpu.topology, tasks_from: apply, allow_duplicates: false}

- name: Apply munge
  ansible.builtin.import_role: {name: railyard.gpu.munge, tasks_from: apply, allow_duplicates: false}

- name: Apply container_toolkit
  ansible.builtin.import_role: {name: railyard.gpu.container_toolkit, tasks_from: apply, allow_duplicates: false}

- name: Apply kubernetes
  ansible.builtin.import_role: {name: railyard.gpu.kubernetes, tasks_from: apply}
