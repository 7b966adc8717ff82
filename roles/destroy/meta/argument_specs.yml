---
argument_specs:
  main:
    short_description: Gives back what provision got. It runs on the control machine.
    options:
      destroy_confirm:
        type: str
        description: The cluster's name. Without it, destroy only lists. Give it with -e, for one run.
      destroy_volumes:
        type: bool
        description: Also delete the volumes that Railyard made with the cluster, and their data.
      destroy_reservations:
        type: bool
        description: Also delete the reservations that Railyard made.
