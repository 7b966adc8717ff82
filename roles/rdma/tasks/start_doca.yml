---
- name: Reboot the host
  ansible.builtin.include_role:
    name: railyard.gpu.reboot

- name: See that DOCA's drivers are loaded
  railyard.gpu.ensure:
    kernel_modules: "{{ rdma_plan.modules }}"
