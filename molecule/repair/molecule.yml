---
# Four GPU nodes with emulated BMCs: jobs move and nodes are mended. Then accept and maintenance. No timeout is shortened.
scenario:
  name: repair
  test_sequence: [destroy, create, verify, destroy]
