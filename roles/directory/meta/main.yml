---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Let the users of LDAP, Active Directory or FreeIPA log in
  author: The Railyard maintainers
  license: Apache-2.0
