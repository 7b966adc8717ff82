---
argument_specs:
  main:
    short_description: Puts a backup on the first controller, and builds that host around it.
    options:
      restore_archive:
        type: str
        description: The backup on the control machine, from the working directory. Required.
      restore_identity:
        type: str
        description: For an encrypted backup, the file of its private key on the control machine.
      restore_overwrite:
        type: bool
        description: >-
          Allow a controller that has a cluster. One that is sound and has no jobs goes back to the backup.
          Any other is mended from the backup, and keeps its queue and history.
      restore_queue:
        type: str
        choices: [auto, keep, backup]
        description: >-
          With keep, the controller is only mended, even if it has no jobs.
          With backup, it goes back even if it has jobs, and those since the backup are lost.
      restore_history:
        type: str
        choices: [auto, keep, backup]
        description: >-
          Whether the controller keeps its accounting database or gets the backup's.
          With auto, it keeps one that it has, unless the whole controller goes back.
