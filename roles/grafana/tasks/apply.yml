---
- name: Set up Grafana
  when: grafana_plan is not none
  block:
    - name: Add Grafana's repository
      railyard.gpu.ensure:
        downloads: "{{ grafana_plan.downloads }}"
        optional_downloads: true
        files: "{{ grafana_plan.files }}"
      register: grafana_fetched

    - name: Run Grafana
      railyard.gpu.ensure:
        packages: [grafana]
        files: "{{ grafana_files + query('railyard.gpu.dashboards', '/etc/grafana/railyard') }}"
        commands:
          - run:
              - sh
              - -c
              - od -An -N18 -tx1 /dev/urandom | tr -d ' ' | install -m 0640 -g grafana /dev/stdin "$0"
              - /etc/grafana/admin-password
            unless: [test, -s, /etc/grafana/admin-password]
        services:
          - name: grafana-server
            watch: "{{ grafana_files | map(attribute='path') }}"
      vars:
        grafana_files:
          - {path: /etc/grafana/grafana.ini, content: "{{ lookup('ansible.builtin.template', 'grafana.ini.j2') }}"}
          - path: /etc/grafana/provisioning/datasources/railyard.yaml
            content: "{{ lookup('ansible.builtin.file', 'datasource.yml', rstrip=false) }}"
          - path: /etc/grafana/provisioning/dashboards/railyard.yaml
            content: "{{ lookup('ansible.builtin.file', 'dashboards.yml', rstrip=false) }}"
      when: grafana_fetched.gave_up is undefined
