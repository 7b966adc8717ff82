---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install Docker with NVIDIA's runtime
    description: >-
      Installs Docker on compute nodes when docker_enabled is set, and gives its containers access to the GPUs. A Docker
      that came with the host's image is used as it is.
    options:
      docker_enabled:
        type: bool
        default: false
        description: >-
          Whether to install Docker on compute nodes, where its containers run outside Slurm's limits and anyone who may
          use it can become root. Setting this back to false stops a Docker that Railyard installed.
