---
# From the shipped Terraform example to a job, through real OpenTofu. Its built-in resources describe lab hosts.
scenario:
  name: terraform
  test_sequence: [destroy, create, verify, destroy]
