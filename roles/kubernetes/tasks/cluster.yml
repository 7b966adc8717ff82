---
- name: Register a node again that Kubernetes has forgotten
  railyard.gpu.ensure:
    commands: "{{ kubernetes_plan.register_again }}"
  when: kubernetes_plan is not none

- name: Configure the cluster from its first controller
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  block:
    - name: Label the nodes, and delete the token and the nodes that have left
      railyard.gpu.kubernetes_nodes:
        labels: "{{ kubernetes_cluster_plan.labels }}"
        departed: "{{ kubernetes_cluster_plan.departed }}"
        token_id: "{{ kubernetes_token.secret | default('') | split('.') | first }}"

    - name: Apply the network, the device plugins and the volumes
      railyard.gpu.kubernetes_addon:
        name: kubernetes
        objects: "{{ kubernetes_cluster_plan.objects }}"
      notify: changed

    - name: Fetch the operator's kubeconfig
      railyard.gpu.kubernetes_secret: {kind: kubeconfig}
      when: kubernetes_cluster_plan.kubeconfig is not none
      register: kubernetes_issued
      no_log: true

# The cluster works without it, so the summary only warns.
- name: Add it to the operator's own  # noqa: ignore-errors
  railyard.gpu.merge_kubeconfig:
    content: "{{ kubernetes_issued.secret }}"
    context: "railyard-{{ kubernetes_cluster_plan.name }}"
    path: "{{ kubernetes_cluster_plan.kubeconfig }}"
  run_once: true
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  when: kubernetes_issued.secret | default('') | length > 0
  ignore_errors: true
  register: kubernetes_merged

- name: Kueue
  ansible.builtin.import_role: {name: railyard.gpu.kueue, public: false}

- name: Slinky
  ansible.builtin.import_role: {name: railyard.gpu.slinky, public: false}
