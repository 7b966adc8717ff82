---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply topology
  ansible.builtin.import_role: {name: railyard.gpu.topology, tasks_from: apply, allow_duplicates: false}

- name: Apply nfs
  ansible.builtin.import_role: {name: railyard.gpu.nfs, tasks_from: apply, allow_duplicates: false}

- name: Apply lustre
  ansible.builtin.import_role: {name: railyard.gpu.lustre, tasks_from: apply, allow_duplicates: false}

- name: Apply weka
  ansible.builtin.import_role: {name: railyard.gpu.weka, tasks_from: apply, allow_duplicates: false}

- name: Apply scratch
  ansible.builtin.import_role: {name: railyard.gpu.scratch, tasks_from: apply, allow_duplicates: false}

- name: Apply storage
  ansible.builtin.import_role: {name: railyard.gpu.storage, tasks_from: apply}
