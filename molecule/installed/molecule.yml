---
# site, from outside the checkout: the tarball and a git URL on ansible-core 2.19 and the newest, and the wheel.
scenario:
  name: installed
  test_sequence: [destroy, create, verify, destroy]
