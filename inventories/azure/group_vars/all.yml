---
railyard_cluster_name: training

# Azure's HPC images forbid Ubuntu's Slurm packages with a pin.
base_unpinned_packages: ["slurm*"]

# These machines hide their PCIe switches. Azure's HPC images name a topology file in /etc/nccl.conf, and it stays.
# On any other image, give that file:
# nccl_topology_file: ndv5-topo.xml
