---
# A host that is off, or is no member of this cluster, gets no key.
- name: Ask each host which cluster it belongs to
  ansible.builtin.slurp:
    src: /etc/railyard/cluster-id
  register: rotate_key_id
  failed_when: false
  ignore_unreachable: true

- name: Put the new key beside the old one, with a service that changes over when the controller does
  railyard.gpu.ensure:
    files: "{{ query('railyard.gpu.program', 'munge.follower', command='railyard-follow-key') + rotate_key_files }}"
    commands:
      - {run: [railyard-follow-key, --check], unless: [railyard-follow-key, --check]}
    services:
      - {name: munge, alive: [munge, --no-input]}
      - {name: railyard-follow-key, watch: [/etc/munge/munge.key.new]}
  vars:
    rotate_key_files:
      - "{{ rotate_key_file | combine({'path': '/etc/munge/munge.key.new'}) }}"
      - {path: /etc/railyard/follow-key.conf, content: "{{ rotate_key_begun.contact_conf }}"}
      - {path: "{{ rotate_key_unit }}", content: "{{ lookup('ansible.builtin.template', 'railyard-follow-key.service.j2') }}"}
  when: rotate_key_is_member and inventory_hostname != rotate_key_controller
  register: rotate_key_handed_out
  ignore_unreachable: true
