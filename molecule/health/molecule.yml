---
# Four GPU nodes and a monitoring host: faults, the acceptance test, alerts, logs and the firewall.
scenario:
  name: health
  test_sequence: [destroy, create, verify, destroy]
