---
firewall_enabled: false
firewall_trusted_networks: []
firewall_open_ports: []
