---
argument_specs:
  main:
    short_description: Stop the monitoring services that are no longer wanted
    description: >-
      Stops the exporters, servers and log forwarding that Railyard set up and the inventory no longer asks for. Their
      packages and data stay.
