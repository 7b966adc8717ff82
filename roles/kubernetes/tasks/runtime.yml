---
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
