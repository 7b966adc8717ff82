---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Collect every host's log on the monitoring host
  author: The Railyard maintainers
  license: Apache-2.0
