---
tcpxo_enabled: false
tcpxo_plugin_image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/nccl-plugin-gpudirecttcpx-dev:v1.0.17
tcpxo_rxdm_image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.23
tcpxo_interfaces: [enp0s12, enp6s0, enp7s0, enp13s0, enp14s0, enp134s0, enp135s0, enp141s0, enp142s0]
tcpxo_transport_url: https://packages.cloud.google.com/apt
tcpxo_module_url: https://us-apt.pkg.dev
