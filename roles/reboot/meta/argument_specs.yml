---
argument_specs:
  main:
    short_description: Reboots a host that has no job. Other roles call it when a first install needs that.
    options:
      reboot_allowed:
        type: bool
        description: Reboot when a newly installed driver needs it. Otherwise that host stops there and says so.
      reboot_timeout:
        type: int
        description: The seconds that a host has to come back.
