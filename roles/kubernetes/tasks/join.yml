---
- name: Install OpenSSL on the first controller
  railyard.gpu.ensure:
    packages: [openssl]
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  when: kubernetes_cluster_plan.needs_keys

- name: Fetch the cluster's keys
  railyard.gpu.kubernetes_secret: {kind: pki}
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  when: kubernetes_cluster_plan.needs_keys
  register: kubernetes_pki
  no_log: true

- name: Create the control plane
  railyard.gpu.kubeadm:
    step: init
    version: "{{ kubernetes_plan.version }}"
    documents: "{{ kubernetes_plan.documents }}"
    pki: "{{ kubernetes_pki.secret }}"
  when: kubernetes_step == 'init'
  any_errors_fatal: true
  notify: changed

- name: Wait for an API server
  railyard.gpu.kubernetes_cluster:
    servers: "{{ kubernetes_cluster_plan.servers }}"
    with_slurm: "{{ kubernetes_cluster_plan.with_slurm }}"
    fixed: "{{ kubernetes_cluster_plan.fixed }}"
    settings_digest: "{{ kubernetes_cluster_plan.settings_digest }}"
    joining_servers: "{{ kubernetes_cluster_plan.joining_servers }}"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  register: kubernetes_answered

- name: Make a token
  railyard.gpu.kubernetes_secret: {kind: token}
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  when: kubernetes_cluster_plan.needs_token and kubernetes_answered.is_running
  register: kubernetes_token
  no_log: true

# etcd takes one new member at a time.
- name: Join the control plane
  railyard.gpu.kubeadm:
    step: join
    version: "{{ kubernetes_plan.version }}"
    documents: "{{ kubernetes_plan.documents }}"
    pki: "{{ kubernetes_pki.secret }}"
    token: "{{ kubernetes_token.secret }}"
  when: kubernetes_step == 'join' and kubernetes_answered.is_running and kubernetes_plan.is_control_plane
  throttle: 1
  notify: changed

- name: Join as a node
  railyard.gpu.kubeadm:
    step: join
    version: "{{ kubernetes_plan.version }}"
    documents: "{{ kubernetes_plan.documents }}"
    pki: {ca.crt: "{{ kubernetes_pki.secret['ca.crt'] | default('') }}"}
    token: "{{ kubernetes_token.secret }}"
  when: kubernetes_step == 'join' and kubernetes_answered.is_running and not kubernetes_plan.is_control_plane
  notify: changed
