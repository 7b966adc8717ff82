---
- name: Set up the scratch space
  railyard.gpu.ensure:
    only_when_idle: "{{ scratch_plan.node_name }}"
    disturbs: [mounts]
    packages: [mdadm, e2fsprogs]
    files:
      - path: /usr/local/sbin/railyard-scratch
        content: "#!/usr/bin/python3\n{{ lookup('ansible.builtin.file', scratch_program) }}\n"
        mode: "0755"
      - path: /etc/systemd/system/railyard-scratch.service
        content: "{{ lookup('ansible.builtin.template', 'railyard-scratch.service.j2') }}"
      - path: /usr/local/libexec/railyard/prolog.d/scratch
        content: "{{ lookup('ansible.builtin.template', 'prolog.sh.j2') }}"
        mode: "0755"
      - path: /usr/local/libexec/railyard/epilog.d/scratch
        content: "{{ lookup('ansible.builtin.template', 'epilog.sh.j2') }}"
        mode: "0755"
    commands:
      - run: [systemctl, start, railyard-scratch]
        unless: [mountpoint, -q, "{{ scratch_plan.path }}"]
        timeout: 1800
    services: "{{ [{'name': 'railyard-scratch'}] if scratch_plan.starts_by_itself else [] }}"
  vars:
    scratch_program: "{{ role_path }}/../../plugins/module_utils/storage/scratch.py"
  when: scratch_plan is not none
  register: scratch_mounted
  notify: changed
