---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Write a page on where a period's GPU time went, and what faults cost.
  author: The Railyard maintainers
  license: Apache-2.0
