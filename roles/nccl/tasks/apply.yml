---
- name: Install NCCL and its settings
  railyard.gpu.ensure:
    packages: "{{ nccl_plan.packages }}"
    # An upgrade could bring a build for a CUDA release that the driver cannot run.
    holds: "{{ nccl_plan.packages }}"
    files:
      - path: /etc/nccl/topology.xml
        state: "{{ nccl_plan.topology_state }}"
        content: "{{ nccl_plan.topology }}"
      - {path: /etc/railyard/nccl.json, content: "{{ nccl_plan.settings | to_nice_json }}\n"}
      - path: /usr/local/sbin/railyard-nccl-conf
        content: "#!/usr/bin/python3\n{{ lookup('ansible.builtin.file', nccl_program) }}\n"
        mode: "0755"
      - path: /etc/systemd/system/railyard-nccl-conf.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-nccl-conf.service', rstrip=false) }}"
      - path: /etc/systemd/system/railyard-nccl-conf.path
        content: "{{ lookup('ansible.builtin.file', 'railyard-nccl-conf.path', rstrip=false) }}"
    commands:
      - {run: [railyard-nccl-conf], unless: [railyard-nccl-conf, --check]}
      - run: [systemctl, enable, railyard-nccl-conf.service]
        unless: [test, -e, /etc/systemd/system/multi-user.target.wants/railyard-nccl-conf.service]
    services:
      - {name: railyard-nccl-conf.path, watch: [/etc/systemd/system/railyard-nccl-conf.path]}
  vars:
    nccl_program: "{{ role_path }}/../../plugins/module_utils/host/nccl_settings.py"
  when: nccl_plan is not none
  notify: changed
