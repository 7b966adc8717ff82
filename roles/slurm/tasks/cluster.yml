---
- name: Configure the cluster on its controller
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  notify: changed
  block:
    - name: Put Slurm's configuration in force
      railyard.gpu.slurm_config:
        nodes: "{{ preflight_plan.nodes }}"
        settings: "{{ preflight_plan.slurm }}"
        watch: [/etc/systemd/system/slurmctld.service.d/railyard.conf]
      register: slurm_configured

    - name: Keep the accounts and QOS
      railyard.gpu.slurm_accounting:
        cluster_name: "{{ preflight_plan.slurm.cluster_name }}"
        qos: "{{ preflight_plan.qos }}"
        accounts: "{{ preflight_plan.accounts }}"
      register: slurm_accounted
