---
# Needs the collection azure.azcollection.
plugin: azure.azcollection.azure_rm
include_vm_resource_groups: [training]
# Without this, uniform scale sets are left out.
include_vmss_resource_groups: [training]
hostnames: [computer_name]
hostvar_expressions:
  ansible_host: private_ipv4_addresses | first
