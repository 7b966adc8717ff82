---
argument_specs:
  main:
    short_description: Install the example training job
    description: >-
      Puts a distributed PyTorch job that survives the loss of a node in /usr/local/share/railyard/example, on login and
      compute nodes.
