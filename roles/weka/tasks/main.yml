---
- name: Keep Weka's agent
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    downloads: "{{ preflight_host.storage.weka.downloads }}"
    packages: [curl]
    commands:
      - {run: [sh, /var/cache/railyard/weka-install], unless: [test, -x, /usr/bin/weka], timeout: 1800}
      # Otherwise Weka resets the cpusets of Slurm's jobs.
      - run: [sed, -i, -E, 's/^(isolate_cpusets *= *).*/\1false/', /etc/wekaio/service.conf]
        unless: [sh, -c, '! grep -qE "^isolate_cpusets *= *true" /etc/wekaio/service.conf']
    services:
      - {name: weka-agent, watch: [/etc/wekaio/service.conf]}
  when: preflight_host.storage.weka is not none
  register: weka_installed
  notify: changed
