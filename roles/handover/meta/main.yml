---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Take the old scheduler off a node that moves between Slurm and Kubernetes
  author: The Railyard maintainers
  license: Apache-2.0
