---
dependencies: []
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Run the acceptance test on idle GPU nodes
  author: The Railyard maintainers
  license: Apache-2.0
