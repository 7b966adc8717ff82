---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Turn local disks into scratch space for jobs
    description: >-
      Joins blank local disks into one RAID 0 with ext4, and gives each job a private directory on it until the job
      ends.
    options:
      scratch_devices:
        type: list
        elements: str
        default: []
        description: >-
          The disks to format, as paths or wildcard patterns under /dev/disk/by-id or /dev/disk/by-path; all of them
          must be blank. If empty, the host gets no scratch space.
      scratch_path:
        type: str
        default: "/scratch"
        description: The directory at which the scratch space is mounted.
