---
argument_specs:
  main:
    short_description: Every role that site.yml applies, in order.
