---
- name: Install the driver
  ansible.builtin.include_tasks: install.yml
  when: nvidia_plan is not none and nvidia_plan.installing

- name: Record what Railyard installs or holds, and release a kernel that it no longer holds
  railyard.gpu.ensure:
    files: "{{ nvidia_plan.marks }}"
    commands: "{{ [nvidia_release_kernel] if nvidia_plan.releases_kernel else [] }}"
  vars:
    nvidia_release_kernel:
      run:
        - sh
        - -c
        - apt-mark showhold | grep -E "^linux-(image|headers|modules)-" | xargs -r apt-mark unhold && rm "$0"
        - "{{ nvidia_hold_mark }}"
      unless: [test, "!", -e, "{{ nvidia_hold_mark }}"]
  when: nvidia_plan is not none and (nvidia_plan.marks | length > 0 or nvidia_plan.releases_kernel)

- name: Install the driver's companions, and apply the GPUs' settings
  railyard.gpu.ensure:
    only_when_idle: "{{ nvidia_plan.node_name }}"
    disturbs: [gpus]
    packages: "{{ nvidia_plan.companions | map('regex_replace', '$', nvidia_same_version) + nvidia_plan.packages }}"
    holds: "{{ ['*' ~ nvidia_same_version] + nvidia_plan.holds }}"
    files:
      - "{{ nvidia_modprobe_file }}"
      - path: /etc/modules-load.d/railyard-nvidia.conf
        content: "{{ (nvidia_plan.modules + ['']) | join('\n') }}"
      - path: /usr/local/sbin/railyard-gpu-settings
        content: "#!/usr/bin/python3\n{{ lookup('ansible.builtin.file', nvidia_settings_program) }}\n"
        mode: "0755"
      - path: /etc/railyard/gpu-settings.json
        content: "{{ nvidia_plan.settings | to_nice_json }}\n"
        validate: [railyard-gpu-settings, --validate]
      - path: /etc/systemd/system/railyard-gpu-settings.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-gpu-settings.service', rstrip=false) }}"
      - path: /etc/nvidia-imex/nodes_config.cfg
        state: "{{ 'file' if nvidia_plan.runs_imex else 'ignored' }}"
        content: "{{ (nvidia_cluster_plan.nvlink_domains.get(nvidia_plan.nvlink_domain, []) + ['']) | join('\n') }}"
    kernel_modules: "{{ nvidia_plan.modules }}"
    commands:
      - "{{ nvidia_initramfs_command }}"
      - {run: [railyard-gpu-settings], unless: [railyard-gpu-settings, --check]}
    services: "{{ nvidia_plan.services + [{'name': 'railyard-gpu-settings'}] }}"
  vars:
    # As the end of a package's name: the version of the driver that runs.
    nvidia_same_version: "={{ nvidia_running_version }}-*"
    nvidia_settings_program: "{{ role_path }}/../../plugins/module_utils/host/gpu_settings.py"
  when: nvidia_plan is not none and nvidia_running_version is not none
  register: nvidia_configured
  notify: changed
