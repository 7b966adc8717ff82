---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Install Pyxis, which lets Slurm jobs run in containers
  author: The Railyard maintainers
  license: Apache-2.0
