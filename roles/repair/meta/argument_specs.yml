---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: A service that moves the jobs off a broken GPU node, and then mends, tests and returns the node.
    options:
      repair_enabled:
        type: bool
        default: false
        description: Run the repair service. When false, it is removed with the BMCs' passwords, and its records stay.
      repair_dry_run:
        type: bool
        default: false
        description: The service only logs what it would do.
      repair_steps:
        type: list
        elements: str
        default: ["reset", "reboot", "power-cycle"]
        choices: [reset, reboot, power-cycle]
        description: The remedies that this node may get.
      repair_max_nodes:
        type: raw
        default: "auto"
        description: >-
          How many nodes may be reset, rebooted, power-cycled or tested after that at one time, as a count or a share
          such as 10%. With auto it is the same number as for health_max_drained.
      repair_max_per_week:
        type: int
        default: 5
        description: How many times one node is repaired within a week. After its next fault it waits for a person.
      repair_max_requeues:
        type: int
        default: 10
        description: How many times within 28 days one job is requeued for a GPU's fault.
      repair_many_nodes:
        type: int
        default: 4
        description: >-
          When this many nodes fall silent or get one fault together, none is touched and a person is called. In a
          small cluster, 30% of the nodes are enough, if they are at least two.
      repair_spare_nodes:
        type: int
        default: 0
        description: How many sound nodes are kept drained for jobs that lose a node. It is at most half of the nodes.
      repair_boot_seconds:
        type: int
        default: 1200
        description: How long a node may take to boot. A silent node that has power is left alone for this long.
      repair_page_command:
        type: list
        elements: str
        default: []
        description: >-
          A program on the controller and its arguments, which is run as root to call a person. The text is added as
          its last argument. It is no place for a secret. With monitoring, the alert RepairNeedsPerson fires anyway.
      repair_bmc_type:
        type: str
        choices: [ipmi, redfish, maas]
        description: How the controller switches this node's power. When it is unset, the node is never power-cycled.
      repair_bmc_address:
        type: str
        description: For IPMI, the BMC's address, perhaps with a colon and a port. For Redfish and MAAS, a URL.
      repair_bmc_user:
        type: str
        description: The user of the BMC. MAAS needs none.
      repair_bmc_password:
        type: str
        no_log: true
        description: That user's password, or an API key of MAAS. It is stored only on the first controller.
      repair_bmc_system:
        type: str
        description: >-
          The node's system id in MAAS, which its inventory has as maas_system_id. For Redfish, the server's id where
          the BMC lists several systems.
      repair_bmc_cipher_suite:
        type: int
        description: IPMI's cipher suite, such as 3 or 17. When it is unset, ipmitool asks the BMC, which can take ten seconds a call.
      repair_bmc_certificate:
        type: str
        description: >-
          The certificate of the BMC or MAAS, or of its own authority, as PEM text. The host name in it is then not
          checked. When it is unset, the controller's usual authorities must vouch for the address.
