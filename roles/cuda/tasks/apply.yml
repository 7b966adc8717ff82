---
- name: End the role where it has nothing to do
  ansible.builtin.meta: end_role
  when: cuda_plan is none

- name: Install the CUDA toolkit
  railyard.gpu.ensure:
    packages: "{{ cuda_plan.packages }}"
    files:
      - {path: /etc/profile.d/railyard-cuda.sh, state: "{{ cuda_file_state }}", content: "{{ cuda_profile }}"}
      # A job inherits its PATH from the login node, which has no toolkit.
      - {path: /usr/local/bin/nvcc, state: "{{ cuda_file_state }}", content: "{{ cuda_wrapper }}", mode: "0755"}
  vars:
    cuda_file_state: "{{ 'file' if cuda_plan.home else 'ignored' }}"
    cuda_profile: |
      export CUDA_HOME={{ cuda_plan.home }}
      export PATH="$CUDA_HOME/bin:$PATH"
    cuda_wrapper: |
      #!/bin/sh
      exec {{ cuda_plan.home }}/bin/nvcc "$@"
  notify: changed
