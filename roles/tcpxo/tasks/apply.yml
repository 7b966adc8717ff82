---
- name: Set up GPUDirect-TCPXO
  ansible.builtin.include_tasks: install.yml
  when: tcpxo_plan is not none and lookup('railyard.gpu.outcome', 'docker').finished
