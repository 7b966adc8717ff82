---
- name: Unmount what is no longer listed
  railyard.gpu.ensure:
    only_when_idle: "{{ storage_plan.node_name }}"
    disturbs: [mounts]
    commands: "{{ storage_plan.unmount }}"
  when: storage_plan.unmount | length > 0
  register: storage_unmounted
  notify: changed

- name: Mount the file systems
  railyard.gpu.ensure:
    only_when_idle: "{{ storage_plan.node_name }}"
    disturbs: [mounts]
    packages: "{{ storage_plan.packages }}"
    files: "{{ storage_plan.files + storage_own_files }}"
    commands:
      - run: [railyard-mounts, --external, --wait, "{{ storage_plan.timeout }}"]
        unless: [railyard-mounts, --external]
        timeout: "{{ storage_plan.timeout + 60 }}"
    services: "{{ storage_plan.services + [{'name': 'railyard-mounts'}] }}"
  vars:
    storage_own_files:
      - path: /usr/local/sbin/railyard-mounts
        content: "#!/usr/bin/python3\n{{ lookup('ansible.builtin.file', storage_program) }}\n"
        mode: "0755"
      - {path: /etc/railyard/mounts.json, content: "{{ storage_plan.required | to_nice_json }}\n"}
      - path: /etc/systemd/system/railyard-mounts.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-mounts.service', rstrip=false) }}"
      # It would fail every job once the scratch space is gone.
      - path: /usr/local/libexec/railyard/prolog.d/scratch
        state: "{{ 'ignored' if storage_plan.has_scratch else 'absent' }}"
      - path: /usr/local/libexec/railyard/epilog.d/scratch
        state: "{{ 'ignored' if storage_plan.has_scratch else 'absent' }}"
    storage_program: "{{ role_path }}/../../plugins/module_utils/storage/mounts.py"
  when: storage_plan.in_use
  register: storage_mounted
  notify: changed
