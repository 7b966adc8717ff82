---
- name: Upgrade this control-plane host
  when: kubernetes_plan is not none and kubernetes_plan.upgrade is not none
  block:
    - name: Back the cluster up
      railyard.gpu.backup:
      delegate_to: "{{ groups[groups | railyard.gpu.controller_group] | first }}"
      when: kubernetes_plan.upgrade.is_first
      register: kubernetes_backup

    - name: Name the backup
      ansible.builtin.debug:
        msg: "The way back is {{ kubernetes_backup.path }} on the first controller."
      when: kubernetes_backup.path is defined

    - name: Move etcd, the API server and the schedulers
      railyard.gpu.kubeadm:
        step: upgrade
        version: "{{ kubernetes_plan.upgrade.version }}"
        is_first: "{{ kubernetes_plan.upgrade.is_first }}"
