---
- name: Install Weka's agent
  railyard.gpu.ensure:
    only_when_idle: "{{ weka_plan.node_name }}"
    disturbs: [mounts]
    downloads: "{{ weka_plan.downloads }}"
    packages: [curl]
    commands:
      - {run: [sh, /var/cache/railyard/weka-install], unless: [test, -x, /usr/bin/weka], timeout: 1800}
      # Otherwise Weka resets the cpusets of Slurm's jobs.
      - run: [sed, -i, -E, 's/^(isolate_cpusets *= *).*/\1false/', /etc/wekaio/service.conf]
        unless: [sh, -c, '! grep -qE "^isolate_cpusets *= *true" /etc/wekaio/service.conf']
    services:
      - {name: weka-agent, watch: [/etc/wekaio/service.conf]}
  when: weka_plan is not none
  register: weka_installed
  notify: changed
