---
- name: Record that Railyard installs Docker
  railyard.gpu.ensure:
    files: "{{ docker_plan.marks }}"
  when: docker_plan is not none and docker_plan.marks | length > 0

- name: Install and start Docker
  railyard.gpu.ensure:
    only_when_idle: "{{ docker_plan.node_name }}"
    disturbs: [gpus]
    packages: "{{ docker_plan.packages }}"
    files:
      # Without the links in /dev/char, `systemctl daemon-reload` takes the GPUs from running containers.
      - path: /etc/udev/rules.d/71-railyard-nvidia-dev-char.rules
        state: "{{ 'file' if docker_plan.has_gpus else 'absent' }}"
        content: |
          ACTION=="add", DEVPATH=="/bus/pci/drivers/nvidia", RUN+="/usr/bin/{{ docker_device_links.run | join(' ') }}"
    commands: "{{ [docker_nvidia_runtime, docker_device_links] if docker_plan.has_gpus else [] }}"
    services:
      - {name: docker, watch: [/etc/docker/daemon.json]}
  vars:
    docker_nvidia_runtime:
      run: [nvidia-ctk, runtime, configure, --runtime=docker]
      unless: [grep, -qs, nvidia-container-runtime, /etc/docker/daemon.json]
    docker_device_links:
      run: [nvidia-ctk, system, create-dev-char-symlinks, --create-all]
      unless: [test, -L, "/dev/char/195:255"]
  when: docker_plan is not none
  register: docker_installed
  notify: changed
