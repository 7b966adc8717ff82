---
# A cluster that the first release built, under a job: taken over, restored from that release's backup, and given a new key.
scenario:
  name: takeover
  test_sequence: [destroy, create, verify, destroy]
