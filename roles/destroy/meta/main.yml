---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Gives back what provision got. It runs on the control machine.
  author: The Railyard maintainers
  license: Apache-2.0
