---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Set up GPUDirect-TCPXO on Google Cloud's A3 Mega machines
  author: The Railyard maintainers
  license: Apache-2.0
