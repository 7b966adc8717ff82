---
- name: Keep Docker
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    packages: "{{ preflight_host.containers.docker_packages }}"
    commands: "{{ [docker_nvidia_runtime] if preflight_host.gpu and container_toolkit_enabled | bool else [] }}"
    services:
      - {name: docker, watch: [/etc/docker/daemon.json]}
  vars:
    docker_nvidia_runtime:
      run: [nvidia-ctk, runtime, configure, --runtime=docker]
      unless: [grep, -qs, nvidia-container-runtime, /etc/docker/daemon.json]
  when: preflight_host.containers.docker_packages | length > 0
  register: docker_installed
  notify: changed
