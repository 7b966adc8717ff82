---
argument_specs:
  main:
    short_description: Docker with NVIDIA's runtime, on compute nodes.
    options:
      docker_enabled:
        type: bool
        description: Install it. Its containers run outside Slurm's limits, and whoever may use it is as good as root.
          Turned off, a Docker that Railyard installed is stopped.
