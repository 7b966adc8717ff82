---
nccl_tests_enabled: true
nccl_tests_version: 2.18.3
nccl_tests_url: https://github.com/NVIDIA/nccl-tests/archive/refs/tags
nccl_tests_sha256:
