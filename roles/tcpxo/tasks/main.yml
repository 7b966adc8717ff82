---
- name: Set up GPUDirect-TCPXO
  ansible.builtin.include_tasks: install.yml
  when: tcpxo_enabled | bool and preflight_host.gpu is not none and docker_installed.pending is undefined
