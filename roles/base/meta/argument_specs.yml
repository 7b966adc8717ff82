---
argument_specs:
  main:
    short_description: Host names, time, limits and apt's settings.
    options:
      base_packages:
        type: list
        elements: str
        description: Further packages to install.
      base_unpinned_packages:
        type: list
        elements: str
        description: Packages, such as slurm*, to take from the system's archive although a pin in the image forbids that.
      base_guard_updates:
        type: bool
        description: Keep needrestart from restarting services, and unattended-upgrades from rebooting or upgrading what jobs depend on.
      base_time_enabled:
        type: bool
        description: Keep a time service running. One that is already installed stays; otherwise it is chrony.
      base_time_servers:
        type: list
        elements: str
        description: NTP servers to prefer over the system's own. Naming any installs chrony.
      base_proxy:
        type: str
        description: An HTTP proxy for apt, for Railyard's downloads and for image imports.
      base_proxy_exceptions:
        type: list
        elements: str
        description: Hosts, such as mirrors, that are reached without it.
