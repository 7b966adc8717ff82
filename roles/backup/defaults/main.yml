---
backup_dir: backups
backup_recipients: []
backup_schedule:
backup_schedule_dir: /var/backups/railyard/scheduled
backup_keep: 14
