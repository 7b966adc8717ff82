---
- name: Run Prometheus
  railyard.gpu.ensure:
    packages: [prometheus]
    files:
      - {path: /etc/prometheus/railyard-targets, state: directory}
      - path: /etc/prometheus/railyard.rules
        content: "{{ lookup('ansible.builtin.file', 'alerts.yml', rstrip=false) }}"
      - path: /etc/prometheus/site.rules
        content: "{{ {'groups': [{'name': 'site', 'rules': lookup('railyard.gpu.setting', 'prometheus_rules')}]} | to_nice_json }}\n"
        validate: [promtool, check, rules]
      - path: /etc/prometheus/prometheus.yml
        content: "{{ lookup('ansible.builtin.template', 'prometheus.yml.j2') }}"
        validate: [promtool, check, config]
      - path: /etc/default/prometheus
        content: |
          ARGS="--web.listen-address=127.0.0.1:9090 --storage.tsdb.retention.time={{ prometheus_plan.retention }}"
    services:
      - name: prometheus
        watch: [/etc/default/prometheus, /etc/prometheus/prometheus.yml, /etc/prometheus/railyard.rules, /etc/prometheus/site.rules]
        ready: [promtool, query, instant, "http://127.0.0.1:9090", up]
  when: prometheus_plan is not none

- name: Run Alertmanager
  railyard.gpu.ensure:
    packages: [prometheus-alertmanager, nftables]
    files:
      - path: /etc/railyard/alertmanager-guard.nft
        content: "{{ lookup('ansible.builtin.template', 'alertmanager-guard.nft.j2') }}"
        validate: [nft, --check, --file]
      - path: /etc/systemd/system/railyard-alertmanager-guard.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-alertmanager-guard.service', rstrip=false) }}"
      - path: /etc/prometheus/alertmanager.yml
        secret_content: "{{ lookup('ansible.builtin.template', 'alertmanager.yml.j2') }}"
        group: prometheus
        mode: "0640"
        validate: [amtool, check-config]
      - path: /usr/local/libexec/railyard/alertmanager
        content: "{{ lookup('ansible.builtin.file', 'alertmanager.sh', rstrip=false) }}"
        mode: "0755"
      - path: /etc/systemd/system/prometheus-alertmanager.service.d/railyard.conf
        content: |
          [Service]
          ExecStart=
          ExecStart=/usr/local/libexec/railyard/alertmanager $ARGS
      - path: /etc/default/prometheus-alertmanager
        content: |
          ARGS="--web.listen-address=127.0.0.1:9093 --cluster.listen-address="
    services:
      - name: railyard-alertmanager-guard
        watch: [/etc/railyard/alertmanager-guard.nft, /etc/systemd/system/railyard-alertmanager-guard.service]
      - name: prometheus-alertmanager
        watch:
          - /etc/default/prometheus-alertmanager
          - /etc/prometheus/alertmanager.yml
          - /etc/systemd/system/prometheus-alertmanager.service.d/railyard.conf
          - /usr/local/libexec/railyard/alertmanager
        ready: [amtool, "--alertmanager.url=http://127.0.0.1:9093", alert]
  when: prometheus_plan is not none

# Prometheus must learn of a node even when --limit leaves its own host out. Trouble there stops no run, and the
# summary tells of it.
- name: Watch the hosts of this run
  railyard.gpu.ensure:
    files: "{{ prometheus_cluster_plan.target_files }}"
  run_once: true
  delegate_to: "{{ prometheus_cluster_plan.server | default(inventory_hostname) }}"
  ignore_unreachable: true
  ignore_errors: true
  when: prometheus_cluster_plan is not none
  register: prometheus_targeted
