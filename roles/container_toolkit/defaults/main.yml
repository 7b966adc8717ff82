---
container_toolkit_enabled: true
container_toolkit_url: https://nvidia.github.io/libnvidia-container
container_toolkit_key_sha256:
