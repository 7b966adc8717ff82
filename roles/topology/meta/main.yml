---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Discover the network's layout and set IPoIB addresses
  author: The Railyard maintainers
  license: Apache-2.0
