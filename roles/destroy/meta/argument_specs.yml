---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Gives back what provision got. It runs on the control machine.
    options:
      destroy_confirm:
        type: str
        default: ""
        description: The cluster's name. Without it, destroy only lists. Give it with -e, for one run.
      destroy_volumes:
        type: bool
        default: false
        description: Also delete the volumes that Railyard made with the cluster, and their data.
      destroy_reservations:
        type: bool
        default: false
        description: Also delete the reservations that Railyard made.
