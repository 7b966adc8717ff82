---
railyard_cluster_name: training

provision_together:
  gpu_type: H100_SXM
  gpus: 16
  volume_tib: 1
  # regions: [us-central-8]
