---
- name: Configure the cluster on its controller
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  notify: changed
  block:
    - name: Put Slurm's configuration in force
      railyard.gpu.slurm_config:
        nodes: "{{ slurm_cluster_plan.nodes }}"
        settings: "{{ slurm_cluster_plan.settings }}"
        unit: "{{ slurm_controller_unit }}"
        watch: ["{{ slurm_controller_unit.path }}"]
      register: slurm_configured

    - name: Set the accounts and QOS
      railyard.gpu.slurm_accounting:
        cluster_name: "{{ slurm_cluster_plan.settings.cluster_name }}"
        qos: "{{ slurm_cluster_plan.qos }}"
        accounts: "{{ slurm_cluster_plan.accounts }}"
        locked_users: "{{ slurm_cluster_plan.locked_users }}"
        offboarded_users: "{{ slurm_cluster_plan.offboarded_users }}"
        refuse_impossible_jobs: "{{ slurm_cluster_plan.deny_on_limit }}"
        max_leavers: "{{ slurm_cluster_plan.max_leavers }}"
      register: slurm_accounted

# A standby must follow the configuration even when --limit leaves it out. Its being down stops no run.
- name: Give the standby controllers the same configuration
  railyard.gpu.ensure:
    files: "{{ slurm_configured.files + [slurm_controller_unit] }}"
    commands:
      - run: [touch, /etc/railyard/plugstack-pyxis.conf]
        unless: [test, -e, /etc/railyard/plugstack-pyxis.conf]
    services:
      - name: slurmctld
        watch: "{{ slurm_configured.files | map(attribute='path') + [slurm_controller_unit.path] }}"
  loop: "{{ slurm_cluster_plan.standbys }}"
  run_once: true
  delegate_to: "{{ item }}"
  ignore_unreachable: true
  notify: changed
