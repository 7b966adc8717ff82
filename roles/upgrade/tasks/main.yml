---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'upgrade') }}"
  tags: [always]

- name: Leave a provider's Slurm alone
  ansible.builtin.meta: end_host
  when: "'provider_slurm' in group_names"

- name: See which versions would move
  railyard.gpu.upgrade_node:
    step: check
    driver: "{{ upgrade_driver }}"
    kernel: "{{ upgrade_kernel }}"
    packages: "{{ upgrade_packages }}"
    rollback: "{{ upgrade_rollback }}"
  ignore_unreachable: true
  register: upgrade_versions

- name: Sum up what this node needs
  ansible.builtin.set_fact:
    upgrade_survey: "{{ upgrade_found if upgrade_versions.due is defined else upgrade_unreachable }}"
  vars:
    upgrade_moves: "{{ upgrade_versions.due + upgrade_slurm_behind.due | default([]) }}"
    upgrade_waiting: "{{ hostvars[inventory_hostname] | railyard.gpu.needing_an_idle_node }}"
    upgrade_reboot: "{{ ['a reboot'] if upgrade_needs_reboot else [] }}"
    upgrade_is_reshaped: "{{ upgrade_host_plans.slurm.node_name | default('') in slurm_configured.reshaped | default([]) }}"
    upgrade_resources: "{{ ['its resources in Slurm'] if upgrade_is_reshaped else [] }}"
    upgrade_found:
      changes: "{{ upgrade_moves + upgrade_waiting + upgrade_reboot + upgrade_resources }}"
      moves_versions: "{{ upgrade_moves | length > 0 }}"
      unfinished: "{{ upgrade_versions.unfinished }}"
      problem: "{{ preflight_plan.skipped_hosts[inventory_hostname] | default('') }}"
    upgrade_unreachable: {unfinished: false, problem: It does not answer}

- name: Put the nodes in order
  railyard.gpu.upgrade_rollout:
    surveys: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'upgrade_survey'))) }}"
  run_once: true
  delegate_to: "{{ upgrade_controller }}"
  register: upgrade_order

- name: Summary
  ansible.builtin.debug:
    msg: "{{ upgrade_order.lines }}"
  run_once: true

- name: Give each node its turn
  ansible.builtin.add_host: {name: "{{ item }}", groups: [railyard_upgrading]}
  loop: "{{ [] if ansible_check_mode else upgrade_order.hosts }}"
  changed_when: false
