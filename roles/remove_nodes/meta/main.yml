---
dependencies: [railyard.gpu.preflight]
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Take nodes out of the cluster
  author: The Railyard maintainers
  license: Apache-2.0
