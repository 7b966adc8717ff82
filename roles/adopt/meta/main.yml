---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Take over a running Slurm that somebody else built
  author: The Railyard maintainers
  license: Apache-2.0
