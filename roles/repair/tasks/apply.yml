---
- name: End the role where it has nothing to do
  ansible.builtin.meta: end_role
  when: repair_plan is none

- name: Run the node's part of the repair service
  railyard.gpu.ensure:
    files: "{{ repair_files }}"
    services:
      - name: railyard-repair-node
        watch: "{{ repair_files | map(attribute='path') + ['/etc/railyard/health.json'] }}"
  vars:
    repair_files: "{{ query('railyard.gpu.program', 'repair.node_service', command='railyard-repair-node') + [repair_unit] }}"
    repair_unit:
      path: /etc/systemd/system/railyard-repair-node.service
      content: "{{ lookup('ansible.builtin.file', 'railyard-repair-node.service', rstrip=false) }}"
  when: repair_plan.target | default(none) is not none

- name: Put the BMC's password with the node's other settings
  ansible.builtin.set_fact:
    repair_target_file:
      path: "{{ repair_plan.target_path }}"
      secret_content: "{{ repair_plan.target | combine({'password': lookup('railyard.gpu.setting', 'repair_bmc_password')}) | to_json }}"
      mode: "0600"
  no_log: true
  when: repair_plan.target | default(none) is not none

- name: Run the repair service on the controller
  railyard.gpu.ensure:
    packages: "{{ repair_cluster_plan.packages }}"
    files: "{{ repair_files + repair_target_files + repair_cluster_plan.unwanted_files }}"
    services:
      - name: railyard-repair
        watch: "{{ repair_files | map(attribute='path') + ['/etc/railyard/kubernetes-access.json'] }}"
  vars:
    repair_files: "{{ query('railyard.gpu.program', 'repair.service', command='railyard-repair') + repair_own_files }}"
    repair_own_files:
      # Its time changes with each file in it, which restarts the service.
      - {path: /etc/railyard/repair-nodes, state: directory, mode: "0700"}
      - {path: /etc/railyard/repair.json, content: "{{ repair_cluster_plan.settings | to_nice_json }}\n"}
      - path: /etc/systemd/system/railyard-repair.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-repair.service', rstrip=false) }}"
    repair_target_files: >-
      {{ ansible_play_hosts | map('extract', hostvars) | selectattr('repair_target_file', 'defined') | map(attribute='repair_target_file') }}
  run_once: true
  delegate_to: "{{ repair_cluster_plan.controller | default(inventory_hostname) }}"
  when: repair_cluster_plan is not none

- name: Stop the repair service
  railyard.gpu.ensure:
    services: "{{ repair_plan.stopped }}"
  when: repair_plan.stopped | default([]) | length > 0

- name: Return the spare nodes to service
  railyard.gpu.ensure:
    commands: [{run: [railyard-repair, open-spares], unless: [test, "!", -e, /usr/local/sbin/railyard-repair]}]
  when: repair_plan.opens_spares | default(false)

- name: Remove the service and the BMCs' passwords, and keep its records
  railyard.gpu.ensure:
    files: "{{ repair_plan.removed }}"
  when: repair_plan.stopped | default([]) | length > 0
