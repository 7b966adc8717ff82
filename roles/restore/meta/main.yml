---
dependencies: []
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Restore the first controller from a backup
  author: The Railyard maintainers
  license: Apache-2.0
