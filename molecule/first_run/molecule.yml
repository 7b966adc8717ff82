---
# The tests themselves take bare hosts through their first run.
scenario:
  name: first_run
  test_sequence: [destroy, create, verify, destroy]
