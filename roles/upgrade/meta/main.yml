---
dependencies: []
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Upgrade drivers, kernels, packages and Slurm without losing jobs
  author: The Railyard maintainers
  license: Apache-2.0
