---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Gets the cluster's hosts from the one provider whose variable is set. It runs on the control machine.
  author: The Railyard maintainers
  license: Apache-2.0
