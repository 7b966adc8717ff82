---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Set up host names, time synchronisation, limits and apt
    description: >-
      Sets each host's name and /etc/hosts, lifts the limit on locked memory, runs a time service, and keeps nightly
      updates from disturbing jobs.
    options:
      base_packages:
        type: list
        elements: str
        default: []
        description: The names of extra apt packages to install on the host.
      base_unpinned_packages:
        type: list
        elements: str
        default: []
        description: >-
          Package names or patterns, such as slurm*, that may be installed from the distribution's archive even though
          an apt pin in the host's image forbids it.
      base_guard_updates:
        type: bool
        default: true
        description: >-
          Whether to stop needrestart from restarting services, and unattended-upgrades from rebooting the host or
          upgrading packages that jobs depend on.
      base_time_enabled:
        type: bool
        default: true
        description: >-
          Whether to run a time synchronisation service. Railyard keeps the one that is installed, and otherwise
          installs chrony.
      base_time_servers:
        type: list
        elements: str
        default: []
        description: >-
          The NTP servers to prefer over the distribution's own. Naming any installs chrony; if empty, the host keeps
          its own servers.
      base_proxy:
        type: str
        description: >-
          The HTTP proxy for apt, Railyard's downloads and container image imports, such as
          http://proxy.example.com:3128. If unset, Railyard configures no proxy.
      base_proxy_exceptions:
        type: list
        elements: str
        default: []
        description: The names of hosts, such as local mirrors, that are reached directly instead of through base_proxy.
