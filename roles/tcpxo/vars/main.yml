---
# As preflight read them, so that an empty variable means its default.
tcpxo_module_source: "{{ preflight_discovered.settings.tcpxo_module_url }}"
tcpxo_transport_source: "{{ preflight_discovered.settings.tcpxo_transport_url }}"
