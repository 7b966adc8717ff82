---
backup_dir: backups
