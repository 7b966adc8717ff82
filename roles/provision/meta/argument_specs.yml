---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Gets the cluster's hosts from the one provider whose variable is set. It runs on the control machine.
    options:
      provision_maas:
        type: dict
        default: {}
        description: >-
          The options of the module railyard.gpu.maas_machines: the rack sheet, the BMCs' login, and the machines'
          image, network and disks, with overrides in by_role and by_machine.
      provision_together:
        type: dict
        default: {}
        description: The options of the module railyard.gpu.together_cluster.
      provision_gcp:
        type: dict
        default: {}
        description: The options of the module railyard.gpu.gcp_cluster.
      provision_tir:
        type: dict
        default: {}
        description: The options of the module railyard.gpu.tir_cluster.
      provision_redeploy:
        type: list
        elements: str
        default: []
        description: >-
          MAAS machines to drain and deploy again under their names. Their systems are replaced, and their disks are
          erased only if provision_maas sets erase or secure_erase. Give it with -e, for one run.
      provision_drain_timeout:
        type: int
        default: 86400
        description: The seconds to wait for the jobs on the machines in provision_redeploy.
      provision_known_hosts:
        type: str
        default: "~/.ssh/known_hosts"
        description: The file that gets the host keys of MAAS machines.
