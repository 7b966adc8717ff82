---
argument_specs:
  main:
    short_description: Local disks as one RAID 0, with a private directory for each job.
    options:
      scratch_devices:
        type: list
        elements: str
        description: The disks to format, under /dev/disk/by-id, with wildcards if you like. They must be blank.
      scratch_path:
        type: str
        description: Where they are mounted.
