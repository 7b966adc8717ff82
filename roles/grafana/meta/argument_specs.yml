---
argument_specs:
  main:
    short_description: Grafana with Railyard's dashboards, on the monitoring host's cluster address.
    options:
      grafana_enabled:
        type: bool
        description: Set it up. When its repository cannot be reached, that is a warning.
      grafana_port:
        type: int
        description: Its port.
      grafana_url:
        type: str
        description: Its apt repository, or a mirror.
      grafana_key_sha256:
        type: str
        description: The checksum of that repository's gpg.key.
