---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Announce a maintenance window, or reboot or patch the compute nodes in turn.
    options:
      maintenance_action:
        type: str
        default: "announce"
        choices: [announce, cancel, reboot, patch]
        description: Announce or cancel a window, reboot the compute nodes in batches, or upgrade their packages and reboot them.
      maintenance_start:
        type: str
        description: When the window begins, in the controller's time zone, as "2027-01-05 09:00" or now.
      maintenance_minutes:
        type: int
        default: 240
        description: How long the window lasts.
      maintenance_message:
        type: str
        description: What users are told at login, after the window's times.
      maintenance_batch:
        type: raw
        default: "25%"
        description: How many nodes are rebooted at once after the first, as a count or a share such as 25%.
      maintenance_timeout:
        type: int
        default: 86400
        description: The seconds to wait for a batch's jobs to end.
