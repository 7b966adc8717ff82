---
- name: Drain the node, unless it has jobs
  railyard.gpu.slurm_idle:
    name: "{{ reboot_plan.node_name }}"

- name: Reboot the idle host
  ansible.builtin.import_tasks: now.yml
  notify: changed
