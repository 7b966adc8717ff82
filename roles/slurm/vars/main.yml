---
slurm_plan: "{{ preflight_plan.host_plans[inventory_hostname].slurm }}"
slurm_cluster_plan: "{{ preflight_plan.cluster_plans.slurm }}"
slurm_controller_unit:
  path: /etc/systemd/system/slurmctld.service.d/railyard.conf
  content: "{{ lookup('ansible.builtin.template', 'slurmctld.conf.j2') }}"
# A host that was cut off when the configuration changed keeps the old one until its daemon starts again.
slurm_fetch_again:
  run: [systemctl, try-restart, "{{ slurm_daemon }}"]
  unless:
    - sh
    - -c
    - >-
      systemctl is-active --quiet "$0" || exit 0;
      for try in 1 2 3 4 5; do sha256sum /run/slurm/conf/slurm.conf | grep -q "^$1 " && exit 0; sleep 1; done; exit 1
    - "{{ slurm_daemon }}"
    - "{{ slurm_configured.checksum }}"
