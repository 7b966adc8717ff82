---
- name: Fetch the cluster's munge key
  railyard.gpu.remember:
    cluster_name: "{{ munge_cluster_plan.cluster_name }}"
    munge: true
    munge_key: "{{ lookup('railyard.gpu.setting', 'munge_key') }}"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  register: munge_stored
  no_log: true

- name: Give the key to the hosts that lack it
  railyard.gpu.ensure:
    packages: [munge]
    files:
      - path: /etc/munge/munge.key
        secret_content: "{{ munge_stored.encoded_key }}"
        base64: true
        owner: munge
        group: munge
        mode: "0400"
  when: munge_plan.runs_munge and munge_plan.key_digest != munge_stored.key_digest
  notify: changed

- name: Run munge with that key
  railyard.gpu.ensure:
    packages: [munge]
    files:
      - {path: /etc/railyard/cluster-id, content: "{{ munge_stored.cluster_id }}\n"}
    services:
      - {name: munge, watch: [/etc/munge/munge.key], alive: [munge, --no-input]}
  when: munge_plan.runs_munge
  notify: changed
