---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Announce a maintenance window, or reboot or patch the compute nodes in turn.
  author: The Railyard maintainers
  license: Apache-2.0
