---
- name: Note that the cluster changed
  ansible.builtin.set_fact:
    preflight_changed: true
  run_once: true
  listen: changed
