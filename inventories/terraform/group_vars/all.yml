---
railyard_cluster_name: training

# Move the jobs off a broken GPU node, and mend, test and return the node. See docs/repair.md.
repair_enabled: true

# A user with sudo, for whom the machines have your SSH key.
ansible_user: ubuntu
# Learn each machine's host key at the first login, under the machine's id, because clouds reuse addresses.
ansible_ssh_common_args: >-
  -o StrictHostKeyChecking=accept-new -o HostKeyAlias={{ terraform_id | default(inventory_hostname) }}
