---
- name: Unmount what is no longer listed
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    commands: "{{ preflight_host.storage.unmount }}"
  when: preflight_host.storage.unmount | length > 0
  register: storage_unmounted
  notify: changed

- name: Keep the mounts
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    packages: "{{ preflight_host.storage.packages }}"
    files: "{{ preflight_host.storage.files + storage_own_files }}"
    commands:
      - run: [railyard-mounts, --external, --wait, "{{ preflight_discovered.settings.storage_timeout }}"]
        unless: [railyard-mounts, --external]
        timeout: "{{ preflight_discovered.settings.storage_timeout + 60 }}"
    services: "{{ preflight_host.storage.services + [{'name': 'railyard-mounts'}] }}"
  vars:
    storage_own_files:
      - path: /usr/local/sbin/railyard-mounts
        content: "#!/usr/bin/python3\n{{ lookup('ansible.builtin.file', storage_program) }}\n"
        mode: "0755"
      - {path: /etc/railyard/mounts.json, content: "{{ preflight_host.storage.required | to_nice_json }}\n"}
      - path: /etc/systemd/system/railyard-mounts.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-mounts.service', rstrip=false) }}"
      # It would fail every job once the scratch space is gone.
      - path: /usr/local/libexec/railyard/prolog.d/scratch
        state: "{{ 'ignored' if preflight_host.storage.scratch else 'absent' }}"
      - path: /usr/local/libexec/railyard/epilog.d/scratch
        state: "{{ 'ignored' if preflight_host.storage.scratch else 'absent' }}"
    storage_program: "{{ role_path }}/../../plugins/module_utils/storage/mounts.py"
  when: preflight_host.storage.in_use
  register: storage_mounted
  notify: changed
