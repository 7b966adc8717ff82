---
- name: Run the node exporter
  railyard.gpu.ensure:
    packages: [prometheus-node-exporter]
    files:
      - {path: /etc/tmpfiles.d/railyard-metrics.conf, content: "d /run/railyard-metrics 0755\n"}
      - {path: /run/railyard-metrics, state: directory}
      - path: /etc/default/prometheus-node-exporter
        content: |
          ARGS="--web.listen-address={{ exporters_plan.node_exporter }} --collector.textfile.directory=/run/railyard-metrics"
      - path: /etc/systemd/system/prometheus-node-exporter.service.d/railyard.conf
        content: "{{ exporters_waits_for_address }}"
    services:
      - {name: prometheus-node-exporter, watch: [/etc/default/prometheus-node-exporter]}
  when: exporters_plan is not none

- name: Run the DCGM exporter
  railyard.gpu.ensure:
    packages: [datacenter-gpu-manager-exporter]
    files:
      - path: /etc/railyard/dcgm-counters.csv
        content: "{{ lookup('ansible.builtin.file', 'dcgm-counters.csv', rstrip=false) }}"
      - path: /etc/systemd/system/nvidia-dcgm-exporter.service.d/railyard.conf
        content: "{{ exporters_waits_for_address }}{{ lookup('ansible.builtin.template', 'dcgm-exporter.conf.j2') }}"
      - {path: /usr/local/libexec/railyard/prolog.d/job-labels, state: "{{ exporters_hook_state }}", content: "{{ exporters_job_hook }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/epilog.d/job-labels, state: "{{ exporters_hook_state }}", content: "{{ exporters_job_hook }}", mode: "0755"}
    services:
      - name: nvidia-dcgm-exporter
        watch: [/etc/railyard/dcgm-counters.csv, /etc/systemd/system/nvidia-dcgm-exporter.service.d/railyard.conf]
  vars:
    exporters_hook_state: "{{ 'file' if exporters_plan.labels_jobs else 'absent' }}"
    exporters_job_hook: "{{ lookup('ansible.builtin.template', 'job-labels.sh.j2') }}"
  when: exporters_plan is not none and exporters_plan.dcgm_exporter is not none

- name: Publish Slurm's metrics
  railyard.gpu.ensure:
    files: "{{ exporters_slurm_files }}"
    services:
      - name: railyard-slurm-metrics
        watch: "{{ exporters_slurm_files | map(attribute='path') + ['/etc/railyard/kubernetes-access.json'] }}"
  vars:
    exporters_slurm_files: >-
      {{ query('railyard.gpu.program', 'health.status', command='railyard-slurm-metrics') + [exporters_slurm_unit] }}
    exporters_slurm_unit:
      path: /etc/systemd/system/railyard-slurm-metrics.service
      content: "{{ lookup('ansible.builtin.file', 'railyard-slurm-metrics.service', rstrip=false) }}"
  when: exporters_plan is not none and exporters_plan.exports_slurm
