---
- name: Set up GPUDirect-TCPXO
  ansible.builtin.include_tasks: install.yml
  when: preflight_host.containers.tcpxo and docker_installed.pending is undefined
