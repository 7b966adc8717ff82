---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Reboot a host that has no jobs
    description: Drains the host and reboots it. Other roles call this one when a new driver or kernel needs a reboot.
    options:
      reboot_allowed:
        type: bool
        default: true
        description: >-
          Whether Railyard may reboot a host to load a new driver or kernel. If not, the run fails on that host and asks
          you to reboot it.
      reboot_timeout:
        type: int
        default: 1800
        description: How long to wait for a host to come back after a reboot, in seconds.
