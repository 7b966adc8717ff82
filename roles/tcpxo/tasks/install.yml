---
- name: Keep Google's repository of apt's transport
  railyard.gpu.ensure:
    downloads:
      - {url: "{{ tcpxo_transport_source }}/doc/apt-key.gpg", path: /etc/apt/keyrings/railyard-google.asc}
      - {url: "{{ tcpxo_module_source }}/doc/repo-signing-key.gpg", path: /etc/apt/keyrings/railyard-artifact-registry.asc}
    files:
      - path: /etc/apt/sources.list.d/railyard-artifact-registry.sources
        content: |
          Types: deb
          URIs: {{ tcpxo_transport_source }}
          Suites: apt-transport-artifact-registry-stable
          Components: main
          Signed-By: /etc/apt/keyrings/railyard-google.asc /etc/apt/keyrings/railyard-artifact-registry.asc
  notify: changed

- name: Keep the repository of the kernel module
  railyard.gpu.ensure:
    packages: [apt-transport-artifact-registry]
    files:
      - path: /etc/apt/sources.list.d/railyard-tcpxo.sources
        content: |
          Types: deb
          URIs: {{ 'ar+' if tcpxo_module_source.endswith('.pkg.dev') else '' }}{{ tcpxo_module_source }}/projects/gce-ai-infra
          Suites: gpudirect-tcpxo-apt
          Components: main
          Architectures: all
          Signed-By: /etc/apt/keyrings/railyard-artifact-registry.asc
  notify: changed

- name: Keep the module, the plugin and the jobs' hooks
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    packages: "{{ ['dkms', 'dmabuf-import-helper'] + ['linux-headers-'] | product(preflight_host.gpu.kernels) | map('join') }}"
    kernel_modules: [import_helper]
    files:
      - {path: /etc/modules-load.d/railyard-tcpxo.conf, content: "import_helper\n"}
      - {path: /etc/railyard/tcpxo.sh, content: "{{ lookup('ansible.builtin.template', 'environment.sh.j2') }}"}
      - {path: /usr/local/libexec/railyard/tcpxo, content: "{{ lookup('ansible.builtin.template', 'tcpxo.sh.j2') }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/prolog.d/tcpxo, content: "#!/bin/sh\nexec {{ tcpxo_program }} start\n", mode: "0755"}
      - {path: /usr/local/libexec/railyard/epilog.d/tcpxo, content: "#!/bin/sh\nexec {{ tcpxo_program }} stop\n", mode: "0755"}
      - path: /etc/systemd/system/slurmd.service.d/railyard-tcpxo.conf
        content: "[Unit]\nAfter=docker.service\n[Service]\nExecStartPre={{ tcpxo_program }} apertures\n"
    commands:
      - {run: ["{{ tcpxo_program }}", install], unless: ["{{ tcpxo_program }}", installed], timeout: 1800}
    services:
      - {name: slurmd, watch: [/etc/systemd/system/slurmd.service.d/railyard-tcpxo.conf]}
  vars:
    tcpxo_program: /usr/local/libexec/railyard/tcpxo
  register: tcpxo_installed
  notify: changed
