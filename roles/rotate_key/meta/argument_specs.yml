---
argument_specs:
  main:
    short_description: Replaces the munge key of a running cluster, with munge_key or a random one.
