---
exporters_plan: "{{ preflight_plan.host_plans[inventory_hostname].exporters }}"
# At boot, the one address that it listens on may come after it.
exporters_waits_for_address: |
  # Written by Railyard. site.yml undoes changes made here.
  [Unit]
  Wants=network-online.target
  After=network-online.target
  StartLimitIntervalSec=0

  [Service]
  Restart=always
  RestartSec=10
