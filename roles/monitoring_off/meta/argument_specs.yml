---
argument_specs:
  main:
    short_description: Stops the monitoring that the inventory no longer asks for. Its data stays.
