---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install Apptainer, perf and GDRCopy
    options:
      extras_apptainer:
        type: list
        elements: dict
        default: []
        description: >-
          Apptainer's package files for login and compute nodes, one for each architecture. When the list becomes empty,
          the Apptainer that Railyard installed is removed from each node once it is idle.
        options: &package_file
          url:
            type: str
            required: true
            description: The address of the .deb file.
          sha256:
            type: str
            description: The SHA-256 checksum that the file must have.
      extras_gdrcopy:
        type: list
        elements: dict
        default: []
        description: >-
          GDRCopy's package files for GPU nodes, which are gdrdrv-dkms and libgdrapi. When the list becomes empty, those
          that Railyard installed are removed from each node once it is idle.
        options: *package_file
      extras_perf:
        type: bool
        default: false
        description: >-
          Whether login and compute nodes get perf, and let every user profile with it. That also shows them the
          kernel's addresses. When it becomes false, the next reboot closes that again.
