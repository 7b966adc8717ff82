---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply topology
  ansible.builtin.import_role: {name: railyard.gpu.topology, tasks_from: apply, allow_duplicates: false}

- name: Apply munge
  ansible.builtin.import_role: {name: railyard.gpu.munge, tasks_from: apply, allow_duplicates: false}

- name: Apply scripts
  ansible.builtin.import_role: {name: railyard.gpu.scripts, tasks_from: apply, allow_duplicates: false}

- name: Apply slurm
  ansible.builtin.import_role: {name: railyard.gpu.slurm, tasks_from: apply}
