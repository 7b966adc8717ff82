---
argument_specs:
  main:
    short_description: The apt repositories and components that the plan needs.
