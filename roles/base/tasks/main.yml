---
- name: Set apt's proxy, and keep nightly updates from restarting services
  railyard.gpu.ensure:
    files: "{{ preflight_host.apt_files }}"

- name: Keep the host names and limits
  railyard.gpu.ensure:
    packages: "{{ base_packages or [] }}"
    files:
      - {path: /etc/hostname, content: "{{ preflight_host.hostname }}\n"}
      - {path: /etc/railyard/hosts, content: "{{ preflight_plan.hosts_table }}"}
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
      - run: [hostname, "{{ preflight_host.hostname }}"]
        unless: [grep, -qxF, "{{ preflight_host.hostname }}", /proc/sys/kernel/hostname]
      - run: [systemctl, enable, railyard-hosts.service]
        unless: [systemctl, is-enabled, --quiet, railyard-hosts.service]
    services:
      - {name: railyard-hosts.path, watch: [/etc/systemd/system/railyard-hosts.path]}
  vars:
    base_hosts_program: "{{ role_path }}/../../plugins/module_utils/host/hosts_file.py"
  notify: changed

- name: Keep the time
  railyard.gpu.ensure:
    packages: ["{{ preflight_host.time_daemon }}"]
    files:
      - path: /etc/chrony/sources.d/railyard.sources
        state: "{{ 'file' if base_time_servers else 'absent' }}"
        content: "{{ lookup('ansible.builtin.template', 'chrony.sources.j2') }}"
    services:
      - name: "{{ preflight_host.time_daemon }}"
        watch: [/etc/chrony/sources.d/railyard.sources]
        optional: true
  when: preflight_host.time_daemon is not none
  notify: changed
