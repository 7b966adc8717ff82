---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Build NCCL's all_reduce_perf for the acceptance test
  author: The Railyard maintainers
  license: Apache-2.0
