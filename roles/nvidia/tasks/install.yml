---
- name: Drain the node, unless it has jobs
  railyard.gpu.slurm_idle:
    name: "{{ nvidia_plan.node_name }}"
    disturbs: [gpus]

# A pin has no effect on the apt run that installs it.
- name: Choose the driver's branch, and shut nouveau out
  railyard.gpu.ensure:
    packages: "{{ nvidia_plan.pinning_packages }}"
    files:
      - "{{ nvidia_modprobe_file }}"
      - "{{ nvidia_plan.pin_file }}"
      - path: /etc/railyard/nvidia-driver.json
        content: "{{ nvidia_plan.driver | combine({'installing': true}) | to_nice_json }}\n"
  notify: changed

- name: Pin the libraries to the version of the modules
  railyard.gpu.nvidia_driver:
    branch: "{{ nvidia_plan.driver.branch }}"
    kernels: "{{ nvidia_plan.kernels }}"
    pin_to: "{{ nvidia_plan.driver_packages | first }}"
  when: nvidia_plan.pin_to_modules

- name: Build the driver
  block:
    - name: Install the driver's packages
      railyard.gpu.ensure:
        packages: "{{ nvidia_plan.driver_packages }}"
        commands: ["{{ nvidia_initramfs_command }}"]
      notify: changed
  rescue:
    - name: Say why the driver's install failed
      railyard.gpu.nvidia_driver:
        branch: "{{ nvidia_plan.driver.branch }}"
        kernels: "{{ nvidia_plan.kernels }}"
        brings_kernel: "{{ nvidia_plan.brings_kernel }}"
        install_error: "{{ ansible_failed_result.msg }}"

- name: Start the driver
  when: nvidia_plan.loads_driver and not preflight_only_looks
  block:
    - name: Load the driver
      railyard.gpu.nvidia_driver:
        branch: "{{ nvidia_plan.driver.branch }}"
        kernels: "{{ nvidia_plan.kernels }}"
        brings_kernel: "{{ nvidia_plan.brings_kernel }}"
        replacing: "{{ nvidia_plan.driver.upgrading }}"
      register: nvidia_loaded

    - name: Reboot if the driver did not load
      ansible.builtin.include_role:
        name: railyard.gpu.reboot
      when: nvidia_loaded.version is none

    - name: See that the driver answers
      railyard.gpu.nvidia_driver:
        branch: "{{ nvidia_plan.driver.branch }}"
        kernels: "{{ nvidia_plan.kernels }}"
        brings_kernel: "{{ nvidia_plan.brings_kernel }}"
        rebooted: true
      register: nvidia_loaded

    - name: Record that the driver is installed
      railyard.gpu.ensure:
        files:
          - path: /etc/railyard/nvidia-driver.json
            content: "{{ nvidia_plan.driver | combine({'installing': false, 'upgrading': false}) | to_nice_json }}\n"
