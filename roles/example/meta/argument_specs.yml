---
argument_specs:
  main:
    short_description: The example training job, in /usr/local/share/railyard/example.
