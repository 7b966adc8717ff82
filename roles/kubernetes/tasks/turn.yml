---
- name: Move this control-plane host's kubelet
  # With one host away, the next one's restart would cost etcd its majority.
  any_errors_fatal: true
  block:
    - name: Wait for the other control-plane hosts
      railyard.gpu.ensure:
        commands: "{{ kubernetes_plan.turn.before }}"
      when: kubernetes_plan.turn.before | length > 0

    - name: Set up containerd and the kubelet
      ansible.builtin.import_tasks: runtime.yml

    - name: Wait for the control plane under a newer kubelet
      railyard.gpu.ensure:
        commands: "{{ kubernetes_plan.turn.after }}"
      when: kubernetes_configured.pending is undefined
