---
argument_specs:
  main:
    short_description: Pyxis on compute and login nodes, matched to their Slurm, which must be installed.
    options:
      pyxis_version:
        type: str
        description: Its release.
      pyxis_url:
        type: str
        description: The folder of its source archives, or a mirror.
      pyxis_sha256:
        type: str
        description: The checksum of that archive.
      pyxis_package_files:
        type: list
        elements: str
        description: Package files to install instead. They must have been built for the installed Slurm.
