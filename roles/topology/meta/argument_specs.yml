---
argument_specs:
  main:
    short_description: Looks again once drivers are loaded, reads the fabric, and completes the plan.
