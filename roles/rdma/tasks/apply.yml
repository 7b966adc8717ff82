---
- name: Prepare for the RDMA stack
  ansible.builtin.import_tasks: sources.yml

- name: Install the RDMA stack
  railyard.gpu.ensure:
    only_when_idle: "{{ rdma_plan.node_name }}"
    disturbs: [gpus, mounts]
    packages: "{{ rdma_plan.packages }}"
    files: "{{ rdma_plan.files }}"
    kernel_modules: "{{ rdma_plan.modules_now }}"
    commands: "{{ rdma_plan.commands }}"
    services: "{{ rdma_plan.services }}"
  when: (rdma_plan.packages + rdma_plan.modules + rdma_plan.services) | length > 0
  register: rdma_installed
  notify: changed

- name: Reboot into DOCA's drivers
  ansible.builtin.include_tasks: start_doca.yml
  when: rdma_plan.needs_reboot and rdma_installed.pending is undefined and not preflight_only_looks
