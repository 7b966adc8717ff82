---
- name: Turn the firewall on
  ansible.builtin.include_tasks: enable.yml
  when: firewall_enabled | bool

- name: Turn the firewall off
  railyard.gpu.ensure:
    services: [{name: railyard-firewall, state: stopped}]
  when: not firewall_enabled | bool
