---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: An agent on each compute node that drains it for a hardware fault, and brings it back.
  author: The Railyard maintainers
  license: Apache-2.0
