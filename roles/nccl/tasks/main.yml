---
- name: Keep NCCL and its settings
  railyard.gpu.ensure:
    packages: "{{ preflight_host.gpu.nccl_packages }}"
    # An upgrade could bring a build for a CUDA release that the driver cannot run.
    holds: "{{ preflight_host.gpu.nccl_packages }}"
    files:
      - path: /etc/nccl/topology.xml
        state: "{{ 'file' if preflight_host.network.nccl_topology else 'absent' }}"
        content: "{{ preflight_host.network.nccl_topology }}"
      - {path: /etc/nccl.conf, content: "{{ preflight_host.network.nccl_conf }}"}
  when: preflight_host.gpu is not none and preflight_host.network is not none
  notify: changed
