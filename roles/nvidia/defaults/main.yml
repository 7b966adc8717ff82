---
nvidia_driver_branch:
nvidia_driver_version:
nvidia_driver_modules: auto
nvidia_driver_origin: auto
nvidia_kernel:
nvidia_mok_enrolled: false
nvidia_gpu_models: []
nvidia_repository_url: https://developer.download.nvidia.com/compute/cuda/repos
nvidia_keyring_sha256:
nvidia_dcgm: true
nvidia_hold_kernel: true
nvidia_power_limit:
nvidia_compute_mode: default
nvidia_cpu_governor:
nvidia_disable_acs: false
nvidia_user_counters: false
nvidia_nvlink_domain:
