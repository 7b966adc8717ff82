---
argument_specs:
  main:
    short_description: One private archive of the controller's state, accounting, secrets and node records.
    options:
      backup_dir:
        type: str
        description: Where it goes on the control machine, from the working directory.
      backup_recipients:
        type: list
        elements: str
        description: Public keys of age or SSH. Manual and scheduled backups are encrypted so that each of them can open one.
      backup_schedule:
        type: str
        description: When the first controller backs itself up, as a systemd calendar event such as daily or "Sun 03:00".
      backup_schedule_dir:
        type: str
        description: Where scheduled backups go on the first controller. Choose storage that would outlive that host.
      backup_keep:
        type: int
        description: How many scheduled backups are kept. Older ones are deleted after a new one has succeeded.
