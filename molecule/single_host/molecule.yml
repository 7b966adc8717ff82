---
# One host as controller and GPU node, with no Railyard variable set.
scenario:
  name: single_host
