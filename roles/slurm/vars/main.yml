---
slurm_controller_unit:
  path: /etc/systemd/system/slurmctld.service.d/railyard.conf
  content: "{{ lookup('ansible.builtin.template', 'slurmctld.conf.j2') }}"
