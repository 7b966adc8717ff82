---
- name: Reboot for the driver's options
  ansible.builtin.import_role: {name: railyard.gpu.reboot, tasks_from: now}
  when: upgrade_needs_reboot

- name: Wait for the health checks to pass
  ansible.builtin.command: railyard-health verdict --wait {{ lookup('railyard.gpu.setting', 'upgrade_health_timeout') }}
  changed_when: false
  when: upgrade_host_plans.health.config is not none

- name: See that the node runs the versions that were asked for
  railyard.gpu.upgrade_node: {step: finish}

- name: Put the batch back in service
  railyard.gpu.upgrade_rollout:
    release: "{{ ansible_play_batch }}"
    hold: "{{ upgrade_order.old_nodes | intersect(upgrade_later) if upgrade_holds_back else [] }}"
  vars:
    upgrade_holds_back: "{{ lookup('railyard.gpu.setting', 'upgrade_separate') }}"
    upgrade_later: "{{ ansible_play_hosts_all[ansible_play_hosts_all.index(ansible_play_batch | last) + 1 :] }}"
  run_once: true
  delegate_to: "{{ upgrade_controller }}"
