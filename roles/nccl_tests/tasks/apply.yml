---
- name: Provide nccl-tests
  when: nccl_tests_plan is not none
  block:
    - name: Build all_reduce_perf
      railyard.gpu.ensure:
        downloads: ["{{ nccl_tests_plan.source }}"]
        optional_downloads: true
        packages: [g++, make, libopenmpi-dev]
        files:
          - path: /usr/local/libexec/railyard/build-nccl-tests
            content: "{{ lookup('ansible.builtin.file', 'build.sh', rstrip=false) }}"
            mode: "0755"
        commands:
          - run:
              - /usr/local/libexec/railyard/build-nccl-tests
              - "{{ nccl_tests_plan.source.path }}"
              - "{{ nccl_tests_plan.home }}"
              - "{{ nccl_tests_plan.cuda_home }}"
            unless: [test, /usr/local/bin/all_reduce_perf, -ef, "{{ nccl_tests_plan.home }}/all_reduce_perf"]
            timeout: 1800
      register: nccl_tests_built
  rescue:
    - name: Go on without nccl-tests
      ansible.builtin.set_fact:
        nccl_tests_built: {gave_up: "{{ ansible_failed_result.msg }}"}
