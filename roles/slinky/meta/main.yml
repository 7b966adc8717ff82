---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Run a Slurm cluster in pods, with Slinky (experimental)
  author: The Railyard maintainers
  license: Apache-2.0
