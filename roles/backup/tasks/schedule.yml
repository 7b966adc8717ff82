---
- name: Back the cluster up on a schedule
  railyard.gpu.ensure:
    packages: "{{ ['age'] if backup_plan.scheduled.recipients else [] }}"
    files: "{{ query('railyard.gpu.program', 'backup.schedule', command='railyard-backup') + backup_own_files }}"
    services:
      - {name: railyard-backup-metrics, watch: [/etc/railyard/backup.json]}
      - {name: railyard-backup.timer, watch: [/etc/systemd/system/railyard-backup.timer]}
  vars:
    backup_own_files:
      - {path: /var/lib/railyard-backup, state: directory}
      - {path: /etc/railyard/backup.json, content: "{{ backup_plan.scheduled | to_nice_json }}\n"}
      - path: /etc/systemd/system/railyard-backup.service
        content: "{{ lookup('ansible.builtin.template', 'railyard-backup.service.j2') }}"
      - path: /etc/systemd/system/railyard-backup.timer
        content: "{{ lookup('ansible.builtin.template', 'railyard-backup.timer.j2') }}"
      - path: /etc/systemd/system/railyard-backup-metrics.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-backup-metrics.service', rstrip=false) }}"
  when: backup_is_scheduled

# In the background. A mistake then shows today, not when the first one is due.
- name: Start the first backup
  railyard.gpu.ensure:
    commands:
      - {run: [systemctl, start, --no-block, railyard-backup], stamp: /var/lib/railyard-backup/started}
  when: backup_is_scheduled

- name: Stop the scheduled backup
  railyard.gpu.ensure:
    commands:
      - run: [systemctl, stop, railyard-backup]
        unless: [sh, -c, "! systemctl is-active railyard-backup | grep -qx activating"]
      - run: [systemctl, reset-failed, railyard-backup]
        unless: [sh, -c, "! systemctl is-failed --quiet railyard-backup"]
    services:
      - {name: railyard-backup.timer, state: stopped}
      - {name: railyard-backup-metrics, state: stopped}
  when: not backup_is_scheduled

- name: Remove the schedule, and keep its backups
  railyard.gpu.ensure:
    files:
      - {path: /etc/railyard/backup.json, state: absent}
      - {path: /etc/systemd/system/railyard-backup.service, state: absent}
      - {path: /etc/systemd/system/railyard-backup.timer, state: absent}
      - {path: /etc/systemd/system/railyard-backup-metrics.service, state: absent}
      - {path: /usr/local/sbin/railyard-backup, state: absent}
      - {path: /var/lib/railyard-backup/started, state: absent}
      - {path: /run/railyard-metrics/backup.prom, state: absent}
  when: not backup_is_scheduled
