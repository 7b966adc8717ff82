---
- name: Turn the firewall on
  ansible.builtin.include_tasks: enable.yml
  when: firewall_plan is not none

- name: See that Railyard's firewall is off where it is not wanted
  railyard.gpu.ensure:
    services: [{name: railyard-firewall, state: stopped}]
  when: firewall_plan is none
