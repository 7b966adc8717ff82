---
railyard_cluster_name: training

# Move the jobs off a broken GPU node, and mend, test and return the node. See docs/repair.md.
repair_enabled: true
# To let it power-cycle a node through MAAS:
# repair_bmc_type: maas
# repair_bmc_address: https://maas.example.com:5443/MAAS
# repair_bmc_system: "{{ maas_system_id }}"
# repair_bmc_password: "{{ vault_maas_api_key }}"
ansible_user: ubuntu

provision_maas:
  rack_sheet: rack.csv
  # Needed to enlist. `ansible-vault encrypt_string --name vault_bmc_password` prints lines for this file.
  bmc_username: "{{ vault_bmc_username | default(none) }}"
  bmc_password: "{{ vault_bmc_password | default(none) }}"
  # Without these, the network and the disks stay as MAAS sets them. docs/providers/maas.md has all settings.
  # by_role:
  #   gpu:
  #     kernel_arguments: iommu=pt
  #     network:
  #       bond0: {ports: {speed_gbps: 100}, bond_mode: 802.3ad, mtu: 9000, subnet: 10.1.0.0/16}
  #     disks: {system: {smallest: true}, layout: raid1}
  # by_machine:
  #   gpu07: {power_parameters: {cipher_suite_id: 17}}
