---
- name: Keep the RDMA stack
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    packages: "{{ preflight_host.rdma.packages }}"
    files:
      - {path: /etc/modules-load.d/railyard-rdma.conf, content: "{{ rdma_module_list }}"}
    kernel_modules: "{{ [] if preflight_host.rdma.needs_reboot else preflight_host.rdma.modules }}"
    commands: "{{ [rdma_start_at_boot] if preflight_host.rdma.stack == 'doca' else [] }}"
    services: "{{ preflight_host.rdma.services }}"
  vars:
    rdma_module_list: "{{ (preflight_host.rdma.modules + ['']) | join('\n') }}"
    rdma_start_at_boot: {run: [systemctl, enable, openibd], unless: [systemctl, is-enabled, --quiet, openibd]}
  when: (preflight_host.rdma.packages + preflight_host.rdma.modules) | length > 0
  register: rdma_installed
  notify: changed

- name: Start DOCA's drivers
  when: preflight_host.rdma.needs_reboot and rdma_installed.pending is undefined and not preflight_only_looks
  block:
    - name: Reboot into them
      ansible.builtin.include_role:
        name: railyard.gpu.reboot

    - name: See that they are loaded
      railyard.gpu.ensure:
        kernel_modules: "{{ preflight_host.rdma.modules }}"
