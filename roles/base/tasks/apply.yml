---
- name: Configure apt
  ansible.builtin.import_tasks: apt.yml

- name: Install base packages, and set host names and limits
  railyard.gpu.ensure:
    packages: "{{ base_plan.packages }}"
    files:
      - {path: /etc/hostname, content: "{{ base_plan.hostname }}\n"}
      - {path: /etc/railyard/hosts, content: "{{ base_cluster_plan.hosts_table }}"}
      - path: /usr/local/sbin/railyard-hosts
        content: "#!/usr/bin/python3\n{{ lookup('ansible.builtin.file', base_hosts_program) }}\n"
        mode: "0755"
      - path: /etc/systemd/system/railyard-hosts.service
        content: "{{ lookup('ansible.builtin.template', 'railyard-hosts.service.j2') }}"
      - path: /etc/systemd/system/railyard-hosts.path
        content: "{{ lookup('ansible.builtin.template', 'railyard-hosts.path.j2') }}"
      - {path: /etc/cloud/cloud.cfg.d/99-railyard.cfg, content: "preserve_hostname: true\n"}
      # RDMA pins the memory that it transfers.
      - {path: /etc/security/limits.d/90-railyard.conf, content: "* - memlock unlimited\nroot - memlock unlimited\n"}
    commands:
      - run: [railyard-hosts]
        unless: [railyard-hosts, --check]
      - run: [hostname, "{{ base_plan.hostname }}"]
        unless: [grep, -qxF, "{{ base_plan.hostname }}", /proc/sys/kernel/hostname]
      - run: [systemctl, enable, railyard-hosts.service]
        unless: [systemctl, is-enabled, --quiet, railyard-hosts.service]
    services:
      - {name: railyard-hosts.path, watch: [/etc/systemd/system/railyard-hosts.path]}
  vars:
    base_hosts_program: "{{ role_path }}/../../plugins/module_utils/host/hosts_file.py"
  notify: changed

- name: Install and start time synchronisation
  railyard.gpu.ensure:
    packages: ["{{ base_plan.time_daemon }}"]
    files:
      - path: /etc/chrony/sources.d/railyard.sources
        state: "{{ 'file' if base_plan.time_servers else 'absent' }}"
        content: "{{ lookup('ansible.builtin.template', 'chrony.sources.j2') }}"
    services:
      - name: "{{ base_plan.time_daemon }}"
        watch: [/etc/chrony/sources.d/railyard.sources]
        optional: true
  when: base_plan.time_daemon is not none
  notify: changed
