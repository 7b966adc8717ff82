---
argument_specs:
  main:
    short_description: Puts a backup on the first controller, and builds that host around it.
    options:
      restore_archive:
        type: str
        description: The backup on the control machine, from the working directory. Required.
      restore_overwrite:
        type: bool
        description: Go back to the backup on a controller that has a cluster. Jobs since then are lost.
