---
railyard_cluster_name: training
