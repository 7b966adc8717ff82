---
- name: Look again where drivers have changed  # noqa: var-naming[no-role-prefix]
  railyard.gpu.discover:
    reuse: "{{ preflight_only_looks or not (topology_awaited or rdma_installed | default({}) is changed) }}"
  vars:
    topology_awaited: "{{ preflight_host.network is none or preflight_host.rdma.needs_reboot }}"
  register: preflight_discovered

- name: Read the InfiniBand fabric
  railyard.gpu.fabric:
    adapters: "{{ preflight_plan.scanners[inventory_hostname] }}"
    required: "{{ preflight_plan.must_scan }}"
    sysfs: "{{ preflight_discovered.settings.preflight_sysfs }}"
  when:
    - inventory_hostname in preflight_plan.scanners
    - inventory_hostname == preflight_plan.scanners | select('in', ansible_play_batch) | first
  register: topology_fabric

- name: Complete the plan  # noqa: var-naming[no-role-prefix]
  railyard.gpu.plan:
    second_pass: true
    strict: "{{ upgrade_phase | default('') == 'changing' }}"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  register: preflight_plan

- name: Leave out the hosts with a problem of their own
  ansible.builtin.meta: end_host
  when: inventory_hostname in preflight_plan.skipped_hosts

- name: Keep the IPoIB addresses
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    files:
      - path: /etc/systemd/system/railyard-ipoib.service
        content: "{{ lookup('ansible.builtin.template', 'railyard-ipoib.service.j2') }}"
    services:
      - {name: railyard-ipoib, watch: [/etc/systemd/system/railyard-ipoib.service]}
  when: preflight_host.network is not none and preflight_host.network.ipoib | length > 0
  register: topology_addressed
  notify: changed

- name: Stop setting IPoIB addresses at boot
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    services: [{name: railyard-ipoib, state: stopped}]
  when: preflight_host.rdma.removes_ipoib
  register: ipoib_removed  # noqa: var-naming[no-role-prefix]
