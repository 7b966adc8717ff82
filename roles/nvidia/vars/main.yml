---
nvidia_plan: "{{ preflight_plan.host_plans[inventory_hostname].nvidia }}"
nvidia_cluster_plan: "{{ preflight_plan.cluster_plans.nvidia }}"
nvidia_running_version: "{{ nvidia_loaded.version | default(nvidia_plan.loaded_version) }}"
nvidia_hold_mark: /etc/railyard/installed/kernel-holds
nvidia_modprobe_file:
  path: /etc/modprobe.d/railyard-nvidia.conf
  state: "{{ 'file' if nvidia_plan.modprobe_lines else 'absent' }}"
  content: "{{ (nvidia_plan.modprobe_lines + ['']) | join('\n') }}"
nvidia_initramfs_command:
  run: [update-initramfs, -u, -k, all]
  unless:
    - sh
    - -c
    - '[ ! -e "$0" ] || [ ! -e "/boot/initrd.img-$1" ] || [ "/boot/initrd.img-$1" -nt "$0" ]'
    - /etc/modprobe.d/railyard-nvidia.conf
    - "{{ nvidia_plan.kernels | last }}"
  timeout: 900
