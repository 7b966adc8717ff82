---
dependencies: []
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Reboot a host that has no jobs
  author: The Railyard maintainers
  license: Apache-2.0
