---
- name: Run sackd, which fetches Slurm's configuration
  railyard.gpu.ensure:
    files:
      - path: /etc/systemd/system/sackd.service.d/railyard.conf
        content: "{{ lookup('ansible.builtin.template', 'sackd.conf.j2') }}"
    commands:
      # A former standby's own copy would outrank what the controller serves.
      - run: [mv, /etc/slurm/slurm.conf, /etc/slurm/slurm.conf.standby]
        unless: [sh, -c, '! grep -qs "^# Written by Railyard" /etc/slurm/slurm.conf']
      - "{{ slurm_fetch_again }}"
    services:
      - {name: slurmctld, state: stopped}
      - name: sackd
        watch: [/etc/systemd/system/sackd.service.d/railyard.conf]
        ready: [scontrol, ping]
  vars:
    slurm_daemon: sackd
  notify: changed
