---
# Also on a busy node: this changes nothing now, and the next boot may come at any time.
- name: Keep the adapters' names across reboots
  railyard.gpu.ensure:
    files: "{{ preflight_host.rdma.first_files }}"
  when: preflight_host.rdma.first_files | length > 0

- name: Keep the RDMA stack
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    packages: "{{ preflight_host.rdma.packages }}"
    files: "{{ [rdma_module_file] + preflight_host.rdma.files }}"
    kernel_modules: "{{ [] if preflight_host.rdma.needs_reboot else preflight_host.rdma.modules_now }}"
    commands: "{{ preflight_host.rdma.commands }}"
    services: "{{ preflight_host.rdma.services }}"
  vars:
    rdma_module_file:
      path: /etc/modules-load.d/railyard-rdma.conf
      content: "{{ (preflight_host.rdma.modules + ['']) | join('\n') }}"
  when: (preflight_host.rdma.packages + preflight_host.rdma.modules + preflight_host.rdma.services) | length > 0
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
