---
nvidia_stack: "{{ preflight_host.gpu }}"
nvidia_running_version: "{{ nvidia_loaded.version | default(nvidia_stack.loaded_version) }}"
nvidia_hold_mark: /etc/railyard/installed/kernel-holds
nvidia_modprobe_file:
  path: /etc/modprobe.d/railyard-nvidia.conf
  state: "{{ 'file' if nvidia_stack.modprobe_lines else 'absent' }}"
  content: "{{ (nvidia_stack.modprobe_lines + ['']) | join('\n') }}"
nvidia_initramfs_command:
  run: [update-initramfs, -u, -k, all]
  unless:
    - sh
    - -c
    - '[ ! -e "$0" ] || [ ! -e "/boot/initrd.img-$1" ] || [ "/boot/initrd.img-$1" -nt "$0" ]'
    - /etc/modprobe.d/railyard-nvidia.conf
    - "{{ nvidia_stack.kernels | last }}"
  timeout: 900
