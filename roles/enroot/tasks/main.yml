---
# The role with all that it needs. Its own tasks are in apply.yml.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Apply repositories
  ansible.builtin.import_role: {name: railyard.gpu.repositories, tasks_from: apply}
  when: preflight_plan.host_plans[inventory_hostname].container_toolkit.comes_with_cuda

- name: Apply container_toolkit
  ansible.builtin.import_role: {name: railyard.gpu.container_toolkit, tasks_from: apply}

- name: Apply enroot
  ansible.builtin.import_role: {name: railyard.gpu.enroot, tasks_from: apply}
