---
# site, from outside the checkout: from the galaxy tarball, a git URL and the wheel.
scenario:
  name: installed
  test_sequence: [destroy, create, verify, destroy]
