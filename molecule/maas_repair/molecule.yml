---
# A cluster from MAAS runs jobs while some of its machines fail, and takes them in once they are repaired.
scenario:
  name: maas_repair
  test_sequence: [destroy, create, verify, destroy]
