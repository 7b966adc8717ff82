---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install Pyxis, which lets Slurm jobs run in containers
    description: >-
      Compiles Pyxis once for each Slurm release and system, and turns it on for compute and login nodes. Slurm must
      already be installed there.
    options:
      pyxis_version:
        type: str
        default: "0.24.0"
        description: The release of Pyxis to compile, as three numbers.
      pyxis_url:
        type: str
        default: "https://github.com/NVIDIA/pyxis/archive/refs/tags"
        description: The address of the folder that holds the source archives of Pyxis, or of a mirror.
      pyxis_sha256:
        type: str
        description: >-
          The SHA-256 checksum of the source archive of Pyxis. If unset, the archive is not checked, and a host's first
          run warns.
      pyxis_package_files:
        type: list
        elements: str
        default: []
        description: >-
          Your own .deb files of Pyxis to install instead of compiling it, which must have been built for the installed
          Slurm. Relative paths start at the inventory's folder, or else at the playbook's.
