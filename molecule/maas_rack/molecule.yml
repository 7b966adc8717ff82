---
# From a rack sheet to a job, through a stand-in for MAAS whose machines are lab hosts.
scenario:
  name: maas_rack
  test_sequence: [destroy, create, verify, destroy]
