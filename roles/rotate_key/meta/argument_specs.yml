---
argument_specs:
  main:
    short_description: Replace the munge key of a running cluster
    description: >-
      Moves every host to a new key while running jobs continue. The new key is munge_key if that is set, and random
      otherwise.
