---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: The commands railyard-job and railyard-usage, and the records of what each job's nodes saw.
  author: The Railyard maintainers
  license: Apache-2.0
