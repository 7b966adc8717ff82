---
# A team moves in: a real slapd, the researcher's page, budgets and preemption.
scenario:
  name: team
  test_sequence: [destroy, create, verify, destroy]
