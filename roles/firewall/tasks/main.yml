---
- name: Turn the firewall on
  ansible.builtin.include_tasks: enable.yml
  when: preflight_discovered.settings.firewall_enabled

- name: Turn the firewall off
  railyard.gpu.ensure:
    services: [{name: railyard-firewall, state: stopped}]
  when: not preflight_discovered.settings.firewall_enabled
