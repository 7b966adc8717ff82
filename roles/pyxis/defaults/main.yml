---
pyxis_version: 0.24.0
pyxis_url: https://github.com/NVIDIA/pyxis/archive/refs/tags
pyxis_sha256:
pyxis_package_files: []
