---
# ansible-galaxy collection build --output-path build && ansible-builder build --tag railyard
version: 3
images:
  base_image: {name: quay.io/centos/centos:stream10}
dependencies:
  python_interpreter: {package_system: python3, python_path: /usr/bin/python3}
  ansible_core: {package_pip: ansible-core>=2.19}
  ansible_runner: {package_pip: ansible-runner>=2.4}
  system: [openssh-clients]
  galaxy:
    collections:
      - {name: railyard/railyard-gpu-0.1.0.tar.gz, type: file}
additional_build_files:
  - {src: build/railyard-gpu-0.1.0.tar.gz, dest: railyard}
additional_build_steps:
  append_final:
    - ENV ANSIBLE_PIPELINING=true ANSIBLE_FORKS=50
