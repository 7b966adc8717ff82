---
- name: Install the driver
  ansible.builtin.include_tasks: install.yml
  when: nvidia_stack is not none and nvidia_stack.installing

- name: Let apt move the kernel again
  railyard.gpu.ensure:
    commands:
      - run:
          - sh
          - -c
          - apt-mark showhold | grep -E "^linux-(image|headers|modules)-" | xargs -r apt-mark unhold && rm "$0"
          - "{{ nvidia_hold_mark }}"
        unless: [test, "!", -e, "{{ nvidia_hold_mark }}"]
  when: nvidia_stack is not none and nvidia_stack.releases_kernel

- name: Note that DCGM, IMEX and the kernel's holds are Railyard's
  railyard.gpu.ensure:
    files: "{{ nvidia_stack.marks }}"
  when: nvidia_stack is not none and nvidia_stack.marks | length > 0

- name: Keep the driver's companions and the GPUs' settings
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    packages: >-
      {{ nvidia_stack.companions | product(['=' ~ nvidia_running_version ~ '-*']) | map('join') + nvidia_stack.packages }}
    holds: "{{ ['*=' ~ nvidia_running_version ~ '-*'] + nvidia_stack.holds }}"
    files:
      - "{{ nvidia_modprobe_file }}"
      - path: /etc/modules-load.d/railyard-nvidia.conf
        content: "{{ (nvidia_stack.modules + ['']) | join('\n') }}"
      - path: /usr/local/sbin/railyard-gpu-settings
        content: "#!/usr/bin/python3\n{{ lookup('ansible.builtin.file', nvidia_settings_program) }}\n"
        mode: "0755"
      - path: /etc/railyard/gpu-settings.json
        content: "{{ nvidia_stack.settings | to_nice_json }}\n"
        validate: [railyard-gpu-settings, --validate]
      - path: /etc/systemd/system/railyard-gpu-settings.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-gpu-settings.service', rstrip=false) }}"
      - path: /etc/nvidia-imex/nodes_config.cfg
        state: "{{ 'file' if nvidia_stack.runs_imex else 'ignored' }}"
        content: "{{ (preflight_plan.nvlink_domains.get(nvidia_nvlink_domain, []) + ['']) | join('\n') }}"
    kernel_modules: "{{ nvidia_stack.modules }}"
    commands:
      - "{{ nvidia_initramfs_command }}"
      - {run: [railyard-gpu-settings], unless: [railyard-gpu-settings, --check]}
    services: "{{ nvidia_stack.services + [{'name': 'railyard-gpu-settings'}] }}"
  vars:
    nvidia_settings_program: "{{ role_path }}/../../plugins/module_utils/host/gpu_settings.py"
  when: nvidia_stack is not none and nvidia_running_version is not none
  register: nvidia_configured
  notify: changed
