---
railyard_cluster_name: training
ansible_user: ubuntu
