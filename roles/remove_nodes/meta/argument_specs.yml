---
argument_specs:
  main:
    short_description: Drains nodes, waits for their jobs, and takes them out of the cluster.
    options:
      remove_nodes_names:
        type: list
        elements: str
        description: Names or Slurm host lists, such as gpu[03-04]. Required.
      remove_nodes_timeout:
        type: int
        description: Seconds to wait for their jobs.
