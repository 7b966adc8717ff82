---
enroot_enabled: true
enroot_version:
enroot_url: https://github.com/NVIDIA/enroot/releases/download
enroot_sha256: {}
enroot_package_files: []
enroot_local_dir:
enroot_conf: {}
enroot_credentials: []
enroot_images: []
enroot_image_dir:
