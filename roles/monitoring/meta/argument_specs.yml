---
argument_specs:
  main:
    short_description: Metrics, alerts, dashboards and logs, on the first host of the group monitoring.
