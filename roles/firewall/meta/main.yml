---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Set up a firewall that admits only SSH and the cluster's networks
  author: The Railyard maintainers
  license: Apache-2.0
