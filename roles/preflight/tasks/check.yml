---
- name: Leave a provider's Slurm alone
  ansible.builtin.meta: end_host
  when: "'provider_slurm' in group_names"

- name: Discover each host
  railyard.gpu.discover:
  register: preflight_discovered

- name: Plan the cluster
  railyard.gpu.plan:
    strict: "{{ upgrade_phase | default('') == 'changing' }}"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  register: preflight_plan

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ preflight_plan.report }}"
  run_once: true

- name: Leave out the hosts with a problem of their own
  ansible.builtin.meta: end_host
  when: inventory_hostname in preflight_plan.skipped_hosts
