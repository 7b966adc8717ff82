---
railyard_cluster_name: training

# Move the jobs off a broken GPU node, and mend, test and return the node. See docs/repair.md.
repair_enabled: true

# xCAT gives its nodes the key of the management node's root, so run Railyard as that user.
ansible_user: root
ansible_ssh_common_args: -o StrictHostKeyChecking=accept-new
