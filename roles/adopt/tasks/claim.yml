---
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight, tasks_from: check, rolespec_validate: false}

- name: Look at each host's Slurm
  railyard.gpu.slurm_adoption: {step: inspect}
  register: adopt_inspected

- name: Compare the plan with the cluster, back it up, and store its munge key
  railyard.gpu.slurm_adoption:
    step: claim
    confirmed_name: "{{ adopt_confirm }}"
    inspections: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['adopt_inspected', 'inspection']))) }}"
    nodes: "{{ preflight_plan.cluster_plans.slurm.nodes }}"
    settings: "{{ preflight_plan.cluster_plans.slurm.settings }}"
    expected: "{{ adopt_compute_nodes }}"
  run_once: true
  delegate_to: "{{ groups.slurm_controller | first }}"
  register: adopt_claimed

- name: Name the backup
  ansible.builtin.debug:
    msg: "{{ 'The cluster can be adopted.' if ansible_check_mode else 'The way back is ' ~ adopt_claimed.backup ~ ' on the controller.' }}"
  run_once: true
  when: ansible_check_mode or adopt_claimed.backup is defined

- name: Make the host a member
  railyard.gpu.ensure:
    files: [{path: /etc/railyard/cluster-id, content: "{{ adopt_claimed.cluster_id }}\n"}]
  when: not ansible_check_mode
