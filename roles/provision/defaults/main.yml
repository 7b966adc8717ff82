---
provision_maas: {}
provision_together: {}
provision_gcp: {}
provision_tir: {}
provision_redeploy: []
provision_drain_timeout: 86400
provision_known_hosts: ~/.ssh/known_hosts
