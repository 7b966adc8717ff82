---
railyard_cluster_name: training

# Move the jobs off a broken GPU node, and mend, test and return the node. See docs/repair.md.
repair_enabled: true

# The administrator's name that the machines were created with.
ansible_user: azureuser
# Learn each machine's host key at the first login, under the machine's id, because addresses are reused.
# If you cannot reach the private addresses, add -o ProxyJump=USER@BASTION.
ansible_ssh_common_args: >-
  -o StrictHostKeyChecking=accept-new -o HostKeyAlias={{ vmid | default(inventory_hostname) }}

# Azure's HPC images forbid Ubuntu's Slurm packages with a pin.
base_unpinned_packages: ["slurm*"]

# These machines hide their PCIe switches. Azure's HPC images name a topology file in /etc/nccl.conf, and it stays.
# On any other image, give that file:
# nccl_topology_file: ndv5-topo.xml
