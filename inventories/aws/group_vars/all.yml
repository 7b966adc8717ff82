---
railyard_cluster_name: training

# Move the jobs off a broken GPU node, and mend, test and return the node. See docs/repair.md.
repair_enabled: true

# The image's user. Your SSH agent or ~/.ssh must have the key of the instances' key pair.
ansible_user: ubuntu
# Learn each machine's host key at the first login, under the machine's id, because addresses are reused.
# If you cannot reach the private addresses, add -o ProxyJump=USER@BASTION.
ansible_ssh_common_args: >-
  -o StrictHostKeyChecking=accept-new -o HostKeyAlias={{ instance_id | default(inventory_hostname) }}
