---
requires_ansible: ">=2.19.0"
# With module_defaults, a play gives a provider's address and credentials once, as group/railyard.gpu.maas.
action_groups:
  gcp: [gcp_cluster]
  maas: [maas_machines, maas_power, maas_tag]
  tir: [tir_cluster, tir_private_cluster]
  together: [together_cluster, together_info, together_kubeconfig, together_remediation, together_volume]
