---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install Grafana with Railyard's dashboards
    description: Runs Grafana on the first host of the group monitoring, where it listens on the host's cluster address.
    options:
      grafana_enabled:
        type: bool
        default: true
        description: >-
          Whether to install and run Grafana. If its repository cannot be reached, the run warns and continues without
          it.
      grafana_port:
        type: int
        default: 3000
        description: The TCP port on which Grafana listens, from 1024 to 65535.
      grafana_url:
        type: str
        default: "https://apt.grafana.com"
        description: >-
          The address of Grafana's apt repository, or of a mirror. This is not the address at which you open Grafana.
      grafana_key_sha256:
        type: str
        description: >-
          The SHA-256 checksum of the file gpg.key in Grafana's repository. If unset, the key is not checked and the run
          warns.
