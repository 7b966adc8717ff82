---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Take nodes out of the cluster
    description: >-
      Drains the nodes and waits for their jobs. It then stops Slurm on them, deletes their munge key, and removes them
      from Slurm's configuration and Railyard's records.
    options:
      remove_nodes_names:
        type: list
        elements: str
        default: []
        description: The nodes to remove, as names or Slurm host lists such as gpu[03-04]. At least one is required.
      remove_nodes_timeout:
        type: int
        default: 86400
        description: >-
          How long to wait for the jobs on the nodes to end, in seconds. After that the run fails, and the nodes stay
          drained.
