---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply repositories
  ansible.builtin.import_role: {name: railyard.gpu.repositories, tasks_from: apply}

- name: Apply topology
  ansible.builtin.import_role: {name: railyard.gpu.topology, tasks_from: apply, allow_duplicates: false}

- name: Apply nccl
  ansible.builtin.import_role: {name: railyard.gpu.nccl, tasks_from: apply, allow_duplicates: false}

- name: Apply nccl_tests
  ansible.builtin.import_role: {name: railyard.gpu.nccl_tests, tasks_from: apply}
