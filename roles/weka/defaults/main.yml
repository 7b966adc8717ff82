---
weka_mode: dpdk
weka_cores: 1
weka_interfaces: []
weka_memory_mib:
weka_installer_url:
weka_installer_sha256:
