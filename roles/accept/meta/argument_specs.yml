---
argument_specs:
  main:
    short_description: The acceptance test. site.yml installs its tools and its schedule.
    options:
      accept_nodes:
        type: str
        description: A Slurm host list, such as gpu[01-16]. By default all GPU nodes, or those of --limit.
      accept_partition:
        type: str
        description: By default, the one with the most idle GPU nodes.
      accept_account:
        type: str
        description: The account of its job.
      accept_minutes:
        type: int
        description: The time limit of its job.
      accept_step_seconds:
        type: int
        description: The time limit of each test.
      accept_skip:
        type: list
        elements: str
        choices: [gpus, dcgm, nccl_node, nccl_pair, nccl_all, rdma, storage]
        description: Tests to leave out. They show as not run.
      accept_dcgm_level:
        type: int
        description: The level of dcgmi diag, from 1 to 4.
      accept_nccl_program:
        type: str
        description: The name or path of that program, built with MPI.
      accept_mpi:
        type: str
        description: The value of srun's --mpi for it.
      accept_node_busbw:
        type: int
        description: The mark in GB/s within a node, in place of the platform's.
      accept_fabric_busbw:
        type: int
        description: The mark in GB/s between nodes, in place of the one that follows from the ports' rates.
      accept_storage_path:
        type: str
        description: The directory to test. By default, a writable shared mount.
      accept_storage_mib:
        type: int
        description: The size of each node's test file.
      accept_storage_seconds:
        type: int
        description: The length of each of fio's three runs.
      accept_storage_mbps:
        type: int
        description: The mark in MB/s for each node.
      accept_storage_iops:
        type: int
        description: The mark in random reads a second for each node.
      accept_report_dir:
        type: str
        description: Where the report goes on the control machine, from the working directory.
      accept_schedule:
        type: str
        description: A systemd calendar event, such as "Sun 03:00", on which the controller tests the idle nodes.
