---
# No variable is required. docs/variables.md lists them all.

# Fixed at the first run.
railyard_cluster_name: railyard

# Move the jobs off a broken GPU node, and mend, test and return the node. See docs/repair.md.
repair_enabled: true

# users_list:
#   - name: researcher
#     ssh_keys: ["{{ lookup('ansible.builtin.file', '~/.ssh/id_ed25519.pub') }}"]

# Without it, preflight chooses a driver, or adopts the one that a node has.
# nvidia_driver_branch: 580

# storage_mounts:
#   - {path: /datasets, type: nfs, source: "filer:/datasets", read_only: true}

# enroot_images:
#   - {name: pytorch, source: "docker://nvcr.io#nvidia/pytorch:25.10-py3"}

# With LDAP or another directory service:
# users_enabled: false

# slurm_accounts:
#   - {name: vision, fairshare: 2, users: [researcher]}

# Any key of slurm.conf; null removes one.
# slurm_conf:
#   MaxArraySize: 10001
