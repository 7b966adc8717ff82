---
- name: Fetch the programs, and run Railyard's helpers
  railyard.gpu.ensure:
    downloads: "{{ kubernetes_plan.downloads }}"
    packages: "{{ kubernetes_plan.packages }}"
    files: "{{ kubernetes_own_files + kubernetes_plan.around_pods.files }}"
    commands: "{{ kubernetes_plan.unpack + kubernetes_plan.around_pods.commands }}"
    services: "{{ kubernetes_plan.around_pods.services }}"
  vars:
    kubernetes_own_files: >-
      {{ query('railyard.gpu.program', 'kubernetes.command', command='railyard-kubernetes')
         + [{'path': '/etc/railyard/cluster-id', 'content': kubernetes_stored.cluster_id ~ kubernetes_line_end}] }}
    kubernetes_line_end: "\n"

- name: Configure containerd and the kubelet
  railyard.gpu.ensure:
    only_when_idle: "{{ kubernetes_plan.node_name }}"
    part: kubernetes
    disturbs: [gpus]
    files: "{{ kubernetes_plan.under_pods.files }}"
    commands: "{{ kubernetes_plan.under_pods.commands }}"
    services: "{{ kubernetes_plan.under_pods.services }}"
  register: kubernetes_configured
  notify: changed

- name: Keep them running as they are, while that change waits
  railyard.gpu.ensure:
    services: [{name: containerd}, {name: kubelet}]
  when: kubernetes_configured.pending is defined and kubernetes_plan.step is none

- name: Wait for the control plane under a newer kubelet
  railyard.gpu.ensure:
    commands: "{{ kubernetes_plan.await_control_plane }}"
  when: kubernetes_plan.await_control_plane | length > 0 and kubernetes_configured.pending is undefined

- name: Load the image archives
  railyard.gpu.ensure:
    commands: "{{ kubernetes_plan.image_imports }}"
  when: kubernetes_plan.step is none or kubernetes_step is not none
