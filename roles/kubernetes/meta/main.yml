---
# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.
galaxy_info:
  standalone: false
  description: Build Kubernetes with kubeadm and containerd, for pods that use GPUs
  author: The Railyard maintainers
  license: Apache-2.0
