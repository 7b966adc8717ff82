---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Gather a node's evidence for its vendor, as one archive and a summary for a ticket.
  author: The Railyard maintainers
  license: Apache-2.0
