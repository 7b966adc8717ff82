---
railyard_cluster_name: training
ansible_user: ubuntu

provision_maas:
  rack_sheet: rack.csv
  # Needed to enlist. `ansible-vault encrypt_string --name vault_bmc_password` prints lines for this file.
  bmc_username: "{{ vault_bmc_username | default(none) }}"
  bmc_password: "{{ vault_bmc_password | default(none) }}"
