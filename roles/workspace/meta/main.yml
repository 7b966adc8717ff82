---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Give researchers their tools, modules, SSH to their jobs' nodes, and a login message
  author: The Railyard maintainers
  license: Apache-2.0
