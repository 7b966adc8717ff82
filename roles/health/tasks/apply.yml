---
- name: Run the health agent
  railyard.gpu.ensure:
    files: "{{ [health_files, health_prolog] | flatten }}"
    services:
      - name: railyard-health
        watch: "{{ health_files | map(attribute='path') }}"
  vars:
    health_files: "{{ query('railyard.gpu.program', 'health.agent', command='railyard-health') + health_own_files }}"
    health_own_files:
      - {path: /etc/railyard/health.json, content: "{{ health_plan.config | to_nice_json }}\n"}
      - path: /etc/systemd/system/railyard-health.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-health.service', rstrip=false) }}"
    health_prolog:
      path: /usr/local/libexec/railyard/prolog.d/00-health
      state: "{{ 'file' if health_plan.has_prolog else 'absent' }}"
      content: "{{ lookup('ansible.builtin.file', 'prolog.sh', rstrip=false) }}"
      mode: "0755"
  when: health_plan.runs_agent

- name: See that no health agent runs where none is wanted
  railyard.gpu.ensure:
    files:
      - {path: /usr/local/libexec/railyard/prolog.d/00-health, state: absent}
      - {path: /run/railyard-metrics/health.prom, state: absent}
    services: [{name: railyard-health, state: stopped}]
  when: health_plan.stops_agent
