---
argument_specs:
  main:
    short_description: One private archive of the controller's state, accounting, secrets and node records.
    options:
      backup_dir:
        type: str
        description: Where it goes on the control machine, from the working directory.
