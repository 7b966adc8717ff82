---
- name: Get the cluster's hosts from its provider
  hosts: localhost
  gather_facts: false
  vars:
    ansible_pipelining: true  # So that no credential is written to a temporary file.
  roles: [railyard.gpu.provision]
