---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply repositories
  ansible.builtin.import_role: {name: railyard.gpu.repositories, tasks_from: apply}

- name: Apply rdma
  ansible.builtin.import_role: {name: railyard.gpu.rdma, tasks_from: apply, allow_duplicates: false}

- name: Apply nvidia
  ansible.builtin.import_role: {name: railyard.gpu.nvidia, tasks_from: apply, allow_duplicates: false}

- name: Apply cuda
  ansible.builtin.import_role: {name: railyard.gpu.cuda, tasks_from: apply}
