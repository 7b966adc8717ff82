---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Check that the cluster runs jobs, and print the run's summary
  author: The Railyard maintainers
  license: Apache-2.0
