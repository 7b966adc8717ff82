---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Prepare one host to be copied as the image of GPU nodes
  author: The Railyard maintainers
  license: Apache-2.0
