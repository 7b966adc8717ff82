---
# Needs the collection azure.azcollection. Tag each machine railyard_role.
plugin: azure.azcollection.azure_rm
include_vm_resource_groups: [training]
# Without this, Uniform scale sets are left out.
include_vmss_resource_groups: [training]
# By default, machines that are not running are left out, so an evicted spot node would seem to have left the cluster.
default_host_filters: ['provisioning_state == "deleting"']
hostnames: [computer_name, name]
hostvar_expressions:
  ansible_host: private_ipv4_addresses | first | default(name)
