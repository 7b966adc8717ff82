---
- name: Install the acceptance test's tools and schedule
  railyard.gpu.ensure:
    packages: "{{ accept_plan.packages }}"
    files: "{{ [accept_program, accept_own_files] | flatten if accept_is_scheduled else [] }}"
    services:
      - name: railyard-accept.timer
        state: "{{ 'started' if accept_is_scheduled else 'stopped' }}"
        watch: [/etc/systemd/system/railyard-accept.timer]
  vars:
    accept_is_scheduled: "{{ accept_plan.schedule is truthy }}"
    accept_program: "{{ query('railyard.gpu.program', 'acceptance.run', command='railyard-accept') }}"
    accept_own_files:
      - {path: /etc/railyard/accept.json, content: "{{ accept_options | to_nice_json }}\n"}
      - path: /etc/systemd/system/railyard-accept.service
        content: "[Service]\nType=oneshot\nExecStart=/usr/local/sbin/railyard-accept\n"
      - path: /etc/systemd/system/railyard-accept.timer
        content: "[Timer]\nOnCalendar={{ accept_plan.schedule }}\n\n[Install]\nWantedBy=timers.target\n"
