---
# One host becomes an image, and nodes that start from it join a cluster.
scenario:
  name: image
  test_sequence: [destroy, create, verify, destroy]
