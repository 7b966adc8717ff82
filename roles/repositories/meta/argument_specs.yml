---
argument_specs:
  main:
    short_description: Set up the apt repositories that other roles need
    description: >-
      Adds the repositories of CUDA, DOCA and Lustre with their keys, and turns on components of the distribution's
      archive, on the hosts that need them.
