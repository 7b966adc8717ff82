---
- name: End the role where it has nothing to do
  ansible.builtin.meta: end_role
  when: handover_plan is none

- name: Stop the old scheduler, if the node is idle
  railyard.gpu.ensure:
    only_when_idle: "{{ handover_plan.node_name or omit }}"
    part: all
    commands: "{{ handover_plan.gated_commands }}"
    services: "{{ handover_plan.stopped }}"
  register: handover_left

- name: Remove what is left of it
  railyard.gpu.ensure:
    files: "{{ handover_plan.files }}"
    commands: "{{ handover_plan.commands }}"
  when: handover_left.pending is undefined
