---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Queue Kubernetes's jobs with Kueue
  author: The Railyard maintainers
  license: Apache-2.0
