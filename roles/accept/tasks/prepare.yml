---
- name: Keep the acceptance test's tools and schedule
  railyard.gpu.ensure:
    packages: "{{ ['fio'] if preflight_host.gpu and 'storage' not in accept_options.skip else [] }}"
    files: "{{ [accept_program, accept_own_files] | flatten if accept_is_scheduled else [] }}"
    services:
      - name: railyard-accept.timer
        state: "{{ 'started' if accept_is_scheduled else 'stopped' }}"
        watch: [/etc/systemd/system/railyard-accept.timer]
  vars:
    accept_is_scheduled: "{{ inventory_hostname == groups.slurm_controller[0] and accept_schedule is truthy }}"
    accept_program: "{{ query('railyard.gpu.program', 'acceptance.run', command='railyard-accept') }}"
    accept_own_files:
      - {path: /etc/railyard/accept.json, content: "{{ accept_options | to_nice_json }}\n"}
      - path: /etc/systemd/system/railyard-accept.service
        content: "[Service]\nType=oneshot\nExecStart=/usr/local/sbin/railyard-accept\n"
      - path: /etc/systemd/system/railyard-accept.timer
        content: "[Timer]\nOnCalendar={{ accept_schedule }}\n\n[Install]\nWantedBy=timers.target\n"
