---
argument_specs:
  variables:
    short_description: Publish metrics for Prometheus
    description: >-
      Runs the node exporter on every host, the DCGM exporter with job labels on GPU nodes, and an exporter of Slurm's
      metrics on the first controller.
    options:
      exporters_dcgm:
        type: bool
        description: >-
          Whether to run the DCGM exporter, which publishes the GPUs' metrics. If unset, it runs on GPU nodes that have
          DCGM 4 and NVIDIA's repository.
