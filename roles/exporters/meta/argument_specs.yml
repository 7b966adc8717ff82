---
argument_specs:
  main:
    short_description: The node exporter, the DCGM exporter with job labels, and Slurm's metrics.
    options:
      exporters_dcgm:
        type: bool
        description: Run the DCGM exporter on GPU nodes. By default, where Railyard installs DCGM.
