---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Run the acceptance test on idle GPU nodes
    description: >-
      Tests the GPUs, NCCL, RDMA and shared storage in one Slurm job, and saves a JSON and an HTML report. site.yml only
      installs the test's tools and its schedule.
    options:
      accept_nodes:
        type: str
        description: >-
          The nodes to test, as a Slurm host list such as gpu[01-16]. If unset, the test takes the GPU nodes that
          --limit names, or else all GPU nodes.
      accept_partition:
        type: str
        description: >-
          The Slurm partition in which the test runs. If unset, it is the partition with the most idle GPU nodes.
      accept_account:
        type: str
        description: >-
          The Slurm account that the test's job is charged to. If unset, Slurm uses the submitting user's default
          account.
      accept_reservation:
        type: str
        description: A reservation to test in, such as railyard-maintenance. Only its nodes are tested.
      accept_drained:
        type: bool
        default: false
        description: Also test idle nodes that a person or this test has drained. No other job reaches them meanwhile.
      accept_drain_failed:
        type: bool
        default: false
        description: Drain the nodes that fail. A later test with accept_drained returns those that pass.
      accept_burn_in_seconds:
        type: int
        default: 0
        description: When above 0, first load every GPU for this long, and then compare the results of the same work on all.
      accept_python:
        type: str
        default: "python3"
        description: A Python on the nodes that has PyTorch with CUDA, for that comparison.
      accept_minutes:
        type: int
        default: 120
        description: The time limit of the whole test's Slurm job, in minutes.
      accept_step_seconds:
        type: int
        default: 1800
        description: The time limit of each single test on a node or a pair of nodes, in seconds.
      accept_skip:
        type: list
        elements: str
        default: []
        choices: [gpus, dcgm, nccl_node, nccl_pair, nccl_all, rdma, storage]
        description: The tests to leave out. The report shows them as not run.
      accept_dcgm_level:
        type: int
        default: 2
        description: The level at which dcgmi diag runs, from 1 (the shortest) to 4 (the longest).
      accept_nccl_program:
        type: str
        default: "all_reduce_perf"
        description: >-
          The name or path of the all_reduce_perf program of nccl-tests on the nodes. It must have been built with MPI.
      accept_mpi:
        type: str
        default: "pmix"
        description: The value of srun's --mpi option with which the test starts all_reduce_perf.
      accept_node_busbw:
        type: int
        description: >-
          The NCCL bus bandwidth that the GPUs within one node must reach, in GB/s. If unset, Railyard uses its own
          figure for the GPU model and count, where it has one.
      accept_fabric_busbw:
        type: int
        description: >-
          The NCCL bus bandwidth that must be reached between nodes, in GB/s. If unset, it is calculated from the link
          rates of the adapters.
      accept_storage_path:
        type: str
        description: >-
          The directory on shared storage that the storage test writes to. If unset, it is a writable mount that
          Railyard set up or waits for, and /home only if there is no other.
      accept_storage_mib:
        type: int
        default: 1024
        description: The size of the file that each node writes in the storage test, in MiB.
      accept_storage_seconds:
        type: int
        default: 10
        description: The length of each of the storage test's three fio runs (write, read and random read), in seconds.
      accept_storage_mbps:
        type: int
        description: >-
          The speed at which each node must both write and read in the storage test, in MB/s. If unset, nodes are only
          compared with each other.
      accept_storage_iops:
        type: int
        description: >-
          The random reads per second that each node must reach in the storage test. If unset, nodes are only compared
          with each other.
      accept_report_dir:
        type: str
        default: "reports"
        description: >-
          The directory on the control machine in which reports are saved. A relative path starts at the working
          directory.
      accept_schedule:
        type: str
        description: >-
          When the first controller runs the test on the idle nodes by itself, as a systemd calendar event such as "Sun
          03:00". If unset, no test is scheduled.
