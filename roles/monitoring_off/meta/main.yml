---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Stop the monitoring services that are no longer wanted
  author: The Railyard maintainers
  license: Apache-2.0
