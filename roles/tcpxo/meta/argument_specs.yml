---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Set up GPUDirect-TCPXO on Google Cloud's A3 Mega machines
    description: >-
      Installs the kernel module and NCCL's plugin, and starts the receive-datapath manager around each job. It needs
      Docker, which Railyard installs with it.
    options:
      tcpxo_enabled:
        type: bool
        default: false
        description: Whether to set up GPUDirect-TCPXO on GPU nodes. This also installs Docker there.
      tcpxo_plugin_image:
        type: str
        default: "us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/nccl-plugin-gpudirecttcpx-dev:v1.0.17"
        description: >-
          The container image that installs NCCL and its TCPXO plugin. Change its tag together with that of
          tcpxo_rxdm_image.
      tcpxo_rxdm_image:
        type: str
        default: "us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.23"
        description: >-
          The container image of the receive-datapath manager (RxDM). Change its tag together with that of
          tcpxo_plugin_image.
      tcpxo_interfaces:
        type: list
        elements: str
        default: ["enp0s12", "enp6s0", "enp7s0", "enp13s0", "enp14s0", "enp134s0", "enp135s0", "enp141s0", "enp142s0"]
        description: >-
          The names of the node's network interfaces: first the system's, and then the eight that carry the GPUs'
          traffic.
      tcpxo_transport_url:
        type: str
        default: "https://packages.cloud.google.com/apt"
        description: >-
          The address of the apt repository that has the package apt-transport-artifact-registry, or of a mirror.
      tcpxo_module_url:
        type: str
        default: "https://us-apt.pkg.dev"
        description: >-
          The address of the Artifact Registry server that has the repository of TCPXO's kernel module, or of a mirror.
