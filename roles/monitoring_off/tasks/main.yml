---
- name: Stop the parts that are turned off, and remove their hooks
  railyard.gpu.monitoring_off:
    parts: "{{ preflight_plan.monitoring_off.parts[inventory_hostname] }}"
  when: inventory_hostname in preflight_plan.monitoring_off.parts

# No play reaches such a host. Trouble there stops no run, and the summary tells of it.
- name: Stop the monitoring of hosts that have left Railyard's groups
  railyard.gpu.monitoring_off:
    machine_id: "{{ item.machine_id }}"
  loop: "{{ preflight_plan.monitoring_off.former_hosts }}"
  run_once: true
  delegate_to: "{{ item.name }}"
  ignore_unreachable: true
  ignore_errors: true
  register: monitoring_retired  # noqa: var-naming[no-role-prefix]
