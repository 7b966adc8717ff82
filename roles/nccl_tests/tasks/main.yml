---
- name: Provide nccl-tests
  when: preflight_host.builds_nccl_tests
  vars:
    nccl_tests_archive: /var/cache/railyard/nccl-tests-{{ preflight_host.nccl_tests.version }}.tar.gz
    # A new toolkit needs a new build.
    nccl_tests_home: /opt/nccl-tests/{{ preflight_host.nccl_tests.version }}-{{ preflight_host.gpu.toolkit_packages | first }}
  block:
    - name: Build all_reduce_perf
      railyard.gpu.ensure:
        downloads:
          - url: "{{ preflight_host.nccl_tests.url }}/v{{ preflight_host.nccl_tests.version }}.tar.gz"
            path: "{{ nccl_tests_archive }}"
            sha256: "{{ preflight_host.nccl_tests.sha256 }}"
        optional_downloads: true
        packages: [g++, make, libopenmpi-dev]
        files:
          - path: /usr/local/libexec/railyard/build-nccl-tests
            content: "{{ lookup('ansible.builtin.file', 'build.sh', rstrip=false) }}"
            mode: "0755"
        commands:
          - run:
              - /usr/local/libexec/railyard/build-nccl-tests
              - "{{ nccl_tests_archive }}"
              - "{{ nccl_tests_home }}"
              - "{{ preflight_host.gpu.toolkit_home or '/usr' }}"
            unless: [test, /usr/local/bin/all_reduce_perf, -ef, "{{ nccl_tests_home }}/all_reduce_perf"]
            timeout: 1800
      register: nccl_tests_built
  rescue:
    - name: Go on without it
      ansible.builtin.set_fact:
        nccl_tests_built: {gave_up: "{{ ansible_failed_result.msg }}"}
