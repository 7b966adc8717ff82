---
- name: Keep jobs away
  railyard.gpu.slurm_idle:
    name: "{{ preflight_host.name }}"

# A pin has no effect on the apt run that installs it.
- name: Choose the driver's branch, and shut nouveau out
  railyard.gpu.ensure:
    packages: "{{ nvidia_stack.pinning_packages }}"
    files:
      - "{{ nvidia_modprobe_file }}"
      - "{{ nvidia_stack.pin_file }}"
      - path: /etc/railyard/nvidia-driver.json
        content: "{{ nvidia_stack.driver | combine({'installing': true}) | to_nice_json }}\n"
  notify: changed

- name: Keep the libraries at the version of the modules
  railyard.gpu.nvidia_driver:
    branch: "{{ nvidia_stack.driver.branch }}"
    kernels: "{{ nvidia_stack.kernels }}"
    pin_to: "{{ nvidia_stack.driver_packages | first }}"
  when: nvidia_stack.pin_to_modules

- name: Build the driver
  block:
    - name: Install the driver's packages
      railyard.gpu.ensure:
        packages: "{{ nvidia_stack.driver_packages }}"
        commands: ["{{ nvidia_initramfs_command }}"]
      notify: changed
  rescue:
    - name: Say why that failed
      railyard.gpu.nvidia_driver:
        branch: "{{ nvidia_stack.driver.branch }}"
        kernels: "{{ nvidia_stack.kernels }}"
        brings_kernel: "{{ nvidia_stack.brings_kernel }}"
        install_error: "{{ ansible_failed_result.msg }}"

- name: Start the driver
  when: not preflight_only_looks
  block:
    - name: Load the driver
      railyard.gpu.nvidia_driver:
        branch: "{{ nvidia_stack.driver.branch }}"
        kernels: "{{ nvidia_stack.kernels }}"
        brings_kernel: "{{ nvidia_stack.brings_kernel }}"
        replacing: "{{ nvidia_stack.driver.upgrading }}"
      register: nvidia_loaded

    - name: Reboot if it needs that
      ansible.builtin.include_role:
        name: railyard.gpu.reboot
      when: nvidia_loaded.version is none

    - name: Ask the driver
      railyard.gpu.nvidia_driver:
        branch: "{{ nvidia_stack.driver.branch }}"
        kernels: "{{ nvidia_stack.kernels }}"
        brings_kernel: "{{ nvidia_stack.brings_kernel }}"
        rebooted: true
      register: nvidia_loaded

    - name: Note that it is installed
      railyard.gpu.ensure:
        files:
          - path: /etc/railyard/nvidia-driver.json
            content: "{{ nvidia_stack.driver | combine({'installing': false, 'upgrading': false}) | to_nice_json }}\n"
