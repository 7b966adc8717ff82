---
- name: Build Kubernetes
  when: kubernetes_cluster_plan is not none
  block:
    - name: Store the records, unless Slurm's role has
      railyard.gpu.remember:
        cluster_name: "{{ kubernetes_cluster_plan.name }}"
        nodes: "{{ kubernetes_cluster_plan.records }}"
      run_once: true
      delegate_to: "{{ preflight_controller }}"
      register: kubernetes_stored

    - name: Prepare the members
      ansible.builtin.import_tasks: prepare.yml
      when: kubernetes_plan is not none

    - name: Create the cluster, and let hosts join
      ansible.builtin.import_tasks: join.yml

    - name: Configure the cluster
      ansible.builtin.import_tasks: cluster.yml
      when: kubernetes_answered.is_running
