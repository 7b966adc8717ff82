---
- name: Send the logs to one host
  railyard.gpu.ensure:
    packages: "{{ logs_plan.packages }}"
    files:
      - {path: /etc/systemd/journald.conf.d/railyard.conf, content: "[Journal]\nForwardToSyslog=yes\n"}
      - path: /etc/rsyslog.d/10-railyard.conf
        content: "{{ none if logs_has_elasticsearch else logs_conf }}"
        secret_content: "{{ logs_conf if logs_has_elasticsearch else none }}"
        mode: "0600"
        validate: [rsyslogd, -N1, -f]
      - path: /etc/logrotate.d/railyard
        state: "{{ 'file' if logs_plan.is_server else 'ignored' }}"
        content: "{{ lookup('ansible.builtin.template', 'logrotate.j2') }}"
    services:
      - {name: rsyslog, watch: [/etc/rsyslog.d/10-railyard.conf]}
      - {name: systemd-journald, watch: [/etc/systemd/journald.conf.d/railyard.conf]}
  vars:
    logs_has_elasticsearch: "{{ logs_plan.elasticsearch is not none }}"
    logs_conf: "{{ lookup('ansible.builtin.template', 'rsyslog.conf.j2') }}"
  when: logs_plan is not none
