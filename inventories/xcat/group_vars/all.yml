---
railyard_cluster_name: training

# xCAT gives its nodes the key of the management node's root, so run Railyard as that user.
ansible_user: root
ansible_ssh_common_args: -o StrictHostKeyChecking=accept-new
