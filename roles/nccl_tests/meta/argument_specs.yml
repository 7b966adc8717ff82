---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Build NCCL's all_reduce_perf for the acceptance test
    description: Compiles all_reduce_perf with MPI on the nodes where Railyard installs both the CUDA toolkit and NCCL.
    options:
      nccl_tests_enabled:
        type: bool
        default: true
        description: Whether to build all_reduce_perf. If the download or the build fails, the run warns and continues.
      nccl_tests_version:
        type: str
        default: "2.18.3"
        description: The release of nccl-tests to build, as three numbers.
      nccl_tests_url:
        type: str
        default: "https://github.com/NVIDIA/nccl-tests/archive/refs/tags"
        description: The address of the folder that holds the source archives of nccl-tests, or of a mirror.
      nccl_tests_sha256:
        type: str
        description: >-
          The SHA-256 checksum of the source archive of nccl-tests. If unset, the archive is not checked and the run
          warns.
