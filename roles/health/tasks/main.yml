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
      - {path: /etc/railyard/health.json, content: "{{ preflight_host.health | to_nice_json }}\n"}
      - path: /etc/systemd/system/railyard-health.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-health.service', rstrip=false) }}"
    health_prolog:
      path: /usr/local/libexec/railyard/prolog.d/00-health
      content: "{{ lookup('ansible.builtin.file', 'prolog.sh', rstrip=false) }}"
      mode: "0755"
  when: preflight_host.health is not none and 'compute' in preflight_host.duties

- name: Turn the health agent off
  railyard.gpu.ensure:
    files:
      - {path: /usr/local/libexec/railyard/prolog.d/00-health, state: absent}
      - {path: /run/railyard-metrics/health.prom, state: absent}
    services: [{name: railyard-health, state: stopped}]
  # A node that still waits for its drivers has no plan for its network, and none for the agent yet.
  when: preflight_host.health is none and preflight_host.network is not none
