---
# The argument spec belongs to check.yml. On this file, Ansible would stop at the first bad value.
- name: Discover and plan
  ansible.builtin.import_tasks: check.yml
  tags: [always]
