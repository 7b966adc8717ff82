---
- name: Set apt's proxy, and keep nightly updates from restarting services
  railyard.gpu.ensure:
    files: "{{ base_plan.apt_files }}"
