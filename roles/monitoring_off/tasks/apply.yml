---
- name: End the role where it has nothing to do
  ansible.builtin.meta: end_role
  when: monitoring_off_cluster_plan is none

- name: Stop the parts that are turned off, and remove their hooks
  railyard.gpu.monitoring_off:
    parts: "{{ monitoring_off_cluster_plan.parts[inventory_hostname] }}"
  when: inventory_hostname in monitoring_off_cluster_plan.parts | default({})

# No play reaches such a host. Trouble there stops no run, and the summary tells of it.
- name: Stop the monitoring of hosts that have left Railyard's groups
  railyard.gpu.monitoring_off:
    machine_id: "{{ item.machine_id }}"
  loop: "{{ monitoring_off_cluster_plan.former_hosts | default([]) }}"
  run_once: true
  delegate_to: "{{ item.name }}"
  ignore_unreachable: true
  ignore_errors: true
  register: monitoring_retired  # noqa: var-naming[no-role-prefix]
