---
- name: Add the repository of Google's transport for apt
  railyard.gpu.ensure:
    downloads:
      - {url: "{{ tcpxo_plan.transport_url }}/doc/apt-key.gpg", path: /etc/apt/keyrings/railyard-google.asc}
      - {url: "{{ tcpxo_plan.module_url }}/doc/repo-signing-key.gpg", path: /etc/apt/keyrings/railyard-artifact-registry.asc}
    files:
      - path: /etc/apt/sources.list.d/railyard-artifact-registry.sources
        content: |
          Types: deb
          URIs: {{ tcpxo_plan.transport_url }}
          Suites: apt-transport-artifact-registry-stable
          Components: main
          Signed-By: /etc/apt/keyrings/railyard-google.asc /etc/apt/keyrings/railyard-artifact-registry.asc
  notify: changed

- name: Add the repository of TCPXO's kernel module
  railyard.gpu.ensure:
    packages: [apt-transport-artifact-registry]
    files:
      - path: /etc/apt/sources.list.d/railyard-tcpxo.sources
        content: |
          Types: deb
          URIs: {{ 'ar+' if tcpxo_plan.module_url.endswith('.pkg.dev') else '' }}{{ tcpxo_plan.module_url }}/projects/gce-ai-infra
          Suites: gpudirect-tcpxo-apt
          Components: main
          Architectures: all
          Signed-By: /etc/apt/keyrings/railyard-artifact-registry.asc
      # These must be there before the module's package, whose installation builds it.
      - {path: /etc/dkms/dmabuf-import-helper.conf, content: "{{ lookup('ansible.builtin.file', 'dkms.conf', rstrip=false) }}"}
      - path: /usr/local/libexec/railyard/tcpxo-pre-build
        content: "{{ lookup('ansible.builtin.file', 'pre-build.sh', rstrip=false) }}"
        mode: "0755"
  notify: changed

- name: Install TCPXO's module, plugin and job hooks
  railyard.gpu.ensure:
    only_when_idle: "{{ tcpxo_plan.node_name }}"
    disturbs: [gpus]
    packages: "{{ tcpxo_plan.packages }}"
    kernel_modules: [import_helper]
    files:
      - {path: /etc/modules-load.d/railyard-tcpxo.conf, content: "import_helper\n"}
      - {path: /etc/railyard/tcpxo.sh, content: "{{ lookup('ansible.builtin.template', 'environment.sh.j2') }}"}
      - path: /etc/enroot/mounts.d/60-railyard-tcpxo.fstab
        content: "{{ lookup('ansible.builtin.file', 'enroot.fstab', rstrip=false) }}"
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
