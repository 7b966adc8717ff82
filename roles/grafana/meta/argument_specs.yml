---
argument_specs:
  main:
    short_description: Install Grafana with Railyard's dashboards
    description: Runs Grafana on the first host of the group monitoring, where it listens on the host's cluster address.
    options:
      grafana_enabled:
        type: bool
        description: >-
          Whether to install and run Grafana. If its repository cannot be reached, the run warns and continues without
          it.
      grafana_port:
        type: int
        description: The TCP port on which Grafana listens, from 1024 to 65535.
      grafana_url:
        type: str
        description: >-
          The address of Grafana's apt repository, or of a mirror. This is not the address at which you open Grafana.
      grafana_key_sha256:
        type: str
        description: >-
          The SHA-256 checksum of the file gpg.key in Grafana's repository. If unset, the key is not checked and the run
          warns.
