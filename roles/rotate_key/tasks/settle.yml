---
- name: Stop waiting for the controller
  railyard.gpu.ensure:
    services: [{name: railyard-follow-key, state: stopped}]
  ignore_unreachable: true

- name: Run munge with the cluster's key, and remove the waiting one
  railyard.gpu.ensure:
    files:
      - "{{ rotate_key_file | combine({'path': '/etc/munge/munge.key', 'state': rotate_key_state}) }}"
      - {path: /etc/munge/munge.key.new, state: absent}
      - {path: /etc/railyard/follow-key.conf, state: absent}
      - {path: /usr/local/sbin/railyard-follow-key, state: absent}
      - {path: "{{ rotate_key_unit }}", state: absent}
    services:
      - {name: munge, watch: [/etc/munge/munge.key]}
  vars:
    rotate_key_state: "{{ 'ignored' if rotate_key_switched.refusal is defined else 'file' }}"
  register: rotate_key_settled
  ignore_unreachable: true
