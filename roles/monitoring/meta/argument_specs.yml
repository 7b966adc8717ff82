---
argument_specs:
  main:
    short_description: Set up metrics, alerts, dashboards and log collection
    description: >-
      Runs the roles exporters, prometheus, grafana and logs. The first host of the group monitoring is the server.
