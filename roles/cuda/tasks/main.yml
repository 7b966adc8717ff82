---
- name: Install the CUDA toolkit
  railyard.gpu.ensure:
    packages: "{{ preflight_host.gpu.toolkit_packages }}"
    files:
      - {path: /etc/profile.d/railyard-cuda.sh, state: "{{ cuda_off_path }}", content: "{{ cuda_profile }}"}
      # A job inherits its PATH from the login node, which has no toolkit.
      - {path: /usr/local/bin/nvcc, state: "{{ cuda_off_path }}", content: "{{ cuda_wrapper }}", mode: "0755"}
  vars:
    cuda_off_path: "{{ 'file' if preflight_host.gpu.toolkit_home else 'ignored' }}"
    cuda_profile: |
      export CUDA_HOME={{ preflight_host.gpu.toolkit_home }}
      export PATH="$CUDA_HOME/bin:$PATH"
    cuda_wrapper: |
      #!/bin/sh
      exec {{ preflight_host.gpu.toolkit_home }}/bin/nvcc "$@"
  when: preflight_host.gpu is not none and preflight_host.gpu.toolkit_packages | length > 0
  notify: changed
