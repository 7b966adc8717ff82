---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: A service that moves the jobs off a broken GPU node, and then mends, tests and returns the node.
  author: The Railyard maintainers
  license: Apache-2.0
