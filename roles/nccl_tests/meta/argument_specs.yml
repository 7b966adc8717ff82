---
argument_specs:
  main:
    short_description: NCCL's all_reduce_perf, built with MPI on nodes that have the CUDA toolkit.
    options:
      nccl_tests_enabled:
        type: bool
        description: Build all_reduce_perf. A failure is a warning.
      nccl_tests_version:
        type: str
        description: The release of nccl-tests.
      nccl_tests_url:
        type: str
        description: The directory of the archives of nccl-tests, or a mirror.
      nccl_tests_sha256:
        type: str
        description: The archive's checksum.
