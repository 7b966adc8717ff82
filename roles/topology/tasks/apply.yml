---
- name: Discover again where drivers or the scheduler have changed
  ansible.builtin.include_tasks: discover.yml
  vars:
    topology_has_new_drivers: "{{ topology_plan.awaits_drivers or lookup('railyard.gpu.outcome', 'rdma').changed }}"
  when: not preflight_only_looks and (topology_has_new_drivers or topology_plan.changes_scheduler)

- name: Read the InfiniBand fabric
  railyard.gpu.fabric:
    adapters: "{{ topology_cluster_plan.scanners[inventory_hostname] }}"
    required: "{{ topology_cluster_plan.must_scan }}"
    sysfs: "{{ topology_plan.sysfs }}"
  when:
    - inventory_hostname in topology_cluster_plan.scanners
    - inventory_hostname == topology_cluster_plan.scanners | select('in', ansible_play_batch) | first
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

- name: Set the IPoIB addresses
  railyard.gpu.ensure:
    only_when_idle: "{{ topology_plan.node_name }}"
    disturbs: [gpus, mounts]
    files:
      - path: /etc/systemd/system/railyard-ipoib.service
        content: "{{ lookup('ansible.builtin.template', 'railyard-ipoib.service.j2') }}"
    services:
      - {name: railyard-ipoib, watch: [/etc/systemd/system/railyard-ipoib.service]}
  when: topology_plan.ipoib | length > 0
  register: topology_addressed
  notify: changed

- name: Stop setting IPoIB addresses at boot
  railyard.gpu.ensure:
    only_when_idle: "{{ topology_plan.node_name }}"
    disturbs: [gpus, mounts]
    services: [{name: railyard-ipoib, state: stopped}]
  when: topology_plan.removes_ipoib
  register: ipoib_removed  # noqa: var-naming[no-role-prefix]
