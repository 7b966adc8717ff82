---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Restore the first controller from a backup
    description: >-
      Verifies a backup, and either rebuilds the first controller from it or replaces only the parts that are lost or
      damaged.
    options:
      restore_archive:
        type: str
        description: >-
          The path of the backup on the control machine, which is required. A relative path starts at the working
          directory.
      restore_identity:
        type: str
        description: >-
          The path on the control machine of the file with the private key that opens the backup. It is needed only for
          an encrypted backup.
      restore_overwrite:
        type: bool
        default: false
        description: >-
          Whether to allow a restore on a controller that already has a cluster. An undamaged controller without jobs is
          then rolled back to the backup, and any other gets only its lost or damaged parts back.
      restore_queue:
        type: str
        default: "auto"
        choices: [auto, keep, backup]
        description: >-
          Whether the controller keeps its job queue and is only repaired (keep), or is rolled back to the backup and
          loses all jobs since then (backup). With auto, it is rolled back only if it is undamaged and has no jobs.
      restore_history:
        type: str
        default: "auto"
        choices: [auto, keep, backup]
        description: >-
          Whether the controller keeps its accounting database (keep) or gets the one in the backup (backup). With auto,
          it keeps a database that it has, unless the whole controller is rolled back.
