---
- name: Note that Docker is Railyard's
  railyard.gpu.ensure:
    files: "{{ preflight_host.containers.docker_marks }}"
  when: preflight_host.containers.docker_marks | length > 0

- name: Keep Docker
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    packages: "{{ preflight_host.containers.docker_packages }}"
    files:
      # Without the links in /dev/char, `systemctl daemon-reload` takes the GPUs from running containers.
      - path: /etc/udev/rules.d/71-railyard-nvidia-dev-char.rules
        state: "{{ 'file' if preflight_host.containers.docker_has_gpus else 'absent' }}"
        content: |
          ACTION=="add", DEVPATH=="/bus/pci/drivers/nvidia", RUN+="/usr/bin/{{ docker_device_links.run | join(' ') }}"
    commands: "{{ [docker_nvidia_runtime, docker_device_links] if preflight_host.containers.docker_has_gpus else [] }}"
    services:
      - {name: docker, watch: [/etc/docker/daemon.json]}
  vars:
    docker_nvidia_runtime:
      run: [nvidia-ctk, runtime, configure, --runtime=docker]
      unless: [grep, -qs, nvidia-container-runtime, /etc/docker/daemon.json]
    docker_device_links:
      run: [nvidia-ctk, system, create-dev-char-symlinks, --create-all]
      unless: [test, -L, "/dev/char/195:255"]
  when: preflight_host.containers.docker_packages | length > 0
  register: docker_installed
  notify: changed
