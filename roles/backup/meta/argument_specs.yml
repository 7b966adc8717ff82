---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Back up the first controller
    description: >-
      Saves Slurm's state, the accounting database, the secrets and the node records in one archive that only its owner
      can read. Slurm keeps running meanwhile. site.yml sets up the scheduled backups.
    options:
      backup_dir:
        type: str
        default: "backups"
        description: >-
          The directory on the control machine in which the backup playbook saves its archive. A relative path starts at
          the working directory.
      backup_recipients:
        type: list
        elements: str
        default: []
        description: >-
          The age or SSH public keys for which manual and scheduled backups are encrypted; any one of their private keys
          opens a backup. If empty, backups are not encrypted.
      backup_schedule:
        type: str
        description: >-
          When the first controller backs itself up, as a systemd calendar event such as daily or "Sun 03:00". If unset,
          no backup is scheduled.
      backup_schedule_dir:
        type: str
        default: "/var/backups/railyard/scheduled"
        description: >-
          The directory on the first controller in which scheduled backups are saved. Choose storage that would survive
          the loss of that host.
      backup_keep:
        type: int
        default: 14
        description: >-
          The number of scheduled backups to keep, at least 1. Older ones are deleted after a new one has succeeded.
