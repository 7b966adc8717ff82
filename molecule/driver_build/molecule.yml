---
# Debian's real driver and CUDA toolkit. It downloads over 2 GB.
scenario:
  name: driver_build
  test_sequence: [destroy, create, verify, destroy]
