---
# Four GPU nodes: real jobs end in every cause. Then usage against sreport, the report, and evidence for a vendor.
scenario:
  name: explain
  test_sequence: [destroy, create, verify, destroy]
