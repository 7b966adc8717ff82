---
railyard_cluster_name: training

# These machines hide their PCIe switches. Azure's HPC images have the file.
# nccl_topology_file: ndv5-topo.xml
