---
- name: Leave a provider's Slurm alone
  ansible.builtin.meta: end_host
  when: "'provider_slurm' in group_names"

- name: Ask the schedulers
  run_once: true
  delegate_to: "{{ verify_controller }}"
  block:
    - name: Drain bad nodes, and wait for good ones
      railyard.gpu.slurm_nodes:
        drain: "{{ verify_cluster_plan.drain }}"
        expect: "{{ verify_nodes }}"
        unready: "{{ verify_cluster_plan.unready_nodes }}"
        scope: "{{ preflight_plan.scope }}"
        change_marks: "{{ verify_marks }}"
        timeout: "{{ lookup('railyard.gpu.setting', 'verify_timeout') }}"
        without_kubernetes: true
      register: verify_cluster

    - name: Run a test job, if one is due
      railyard.gpu.slurm_test_job:
        nodes: "{{ verify_nodes }}"
        avoid: "{{ verify_cluster_plan.unreachable_nodes }}"
        change_marks: "{{ verify_marks }}"
        timeout: "{{ lookup('railyard.gpu.setting', 'verify_timeout') }}"
      when:
        - verify_cluster.running and not verify_cluster.silence | default('')
        - preflight_changed is defined or verify_cluster.changed or verify_cluster.job_is_due
        - lookup('railyard.gpu.setting', 'verify_job')
      register: verify_trial

- name: See how changed prologs and epilogs did
  railyard.gpu.script_trials:
    report: "{{ scripts_tried.on_trial }}"
  when: scripts_tried.on_trial | default([]) | length > 0

- name: Summary
  ansible.builtin.debug:
    msg: >-
      {{ preflight_plan | railyard.gpu.summary(verify_failed, verify_cluster, verify_trial, verify_pending, verify_undone) }}
  vars:
    verify_pending: "{{ slurm_configured.pending | default([]) + slurm_accounted.pending | default([]) }}"
    verify_undone: "{{ hostvars | railyard.gpu.left_undone(ansible_play_hosts) }}"
  run_once: true

- name: Fail the hosts that are not ready
  ansible.builtin.fail:
    msg: Not ready. The summary says why.
  when: >-
    inventory_hostname in preflight_plan.skipped_hosts
    or verify_cluster.silence | default('') | length > 0
    or (verify_cluster.is_set_up | default(false) and not ansible_check_mode)
    or verify_cluster_plan.compute_nodes.get(inventory_hostname) in verify_bad_nodes

- name: Fail when the test job failed on nodes outside this run
  ansible.builtin.fail:
    msg: "The test job failed. Run site.yml with {{ verify_trial.failed_nodes | join(',') }} included, which mends what it can."
  run_once: true
  when: verify_trial.failed_nodes | default([]) | length > 0 and verify_nodes | length == 0
