---
# Four kinds of server without a driver, against stand-ins for NVIDIA's and Ubuntu's repositories. Then their fabric.
scenario:
  name: gpu_stack
  test_sequence: [destroy, create, verify, destroy]
