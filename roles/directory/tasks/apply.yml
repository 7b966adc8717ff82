---
- name: End the role where it has nothing to do
  ansible.builtin.meta: end_role
  when: directory_plan is none

- name: Configure SSSD, with the rules for logins, sudo and homes
  railyard.gpu.ensure:
    packages: "{{ directory_plan.packages }}"
    files: "{{ directory_plan.files + ([directory_secret_file] if directory_plan.secret else []) }}"
    commands: "{{ directory_plan.commands }}"
    services: "{{ directory_plan.services }}"
  vars:
    directory_secret_file:
      path: "{{ directory_plan.secret.path }}"
      mode: "{{ directory_plan.secret.mode }}"
      secret_content: "{{ directory_plan.secret.content }}{{ lookup('railyard.gpu.setting', 'directory_bind_password') }}\n"

- name: Refuse a directory that gives a system account's id to somebody
  ansible.builtin.command:
    argv: "{{ ['getent', '--service=sss', 'passwd'] + directory_plan.system_ids | map('string') }}"
  when: directory_plan.system_ids | length > 0
  register: directory_system_users
  check_mode: false
  changed_when: false
  failed_when: directory_system_users.stdout | length > 0
