---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Take over a running Slurm that somebody else built
    description: The body of the playbook adopt. Without adopt_confirm it only reads, and writes an inventory.
    options:
      adopt_dir:
        type: str
        default: "adopted"
        description: The directory on the control machine into which hosts.yml is written. An earlier one is kept as a copy.
      adopt_confirm:
        type: str
        description: The cluster's name. Give it with -e, together with the written inventory, to take the cluster over.
