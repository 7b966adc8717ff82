---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'backup') }}"
  tags: [always]

- name: Check the keys and the controller before anything changes
  railyard.gpu.backup:
    recipients: "{{ backup_recipients or [] }}"
  become: true
  check_mode: true
  changed_when: false

- name: Install age
  railyard.gpu.ensure:
    packages: [age]
  become: true
  when: backup_recipients is truthy

- name: Take a backup
  when: not ansible_check_mode
  vars:
    backup_saved_as: "{{ backup_dir | expanduser | realpath }}/{{ backup_packed.path | basename }}"
  block:
    # As the SSH user: with sudo, Ansible would pass the whole archive through its memory.
    - name: Make a private directory on the controller
      ansible.builtin.tempfile: {state: directory, path: /var/tmp, prefix: railyard-}
      become: false
      register: backup_transit

    - name: Pack the archive
      railyard.gpu.backup:
        directory: "{{ backup_transit.path }}"
        recipients: "{{ backup_recipients or [] }}"
      become: true
      register: backup_packed

    - name: Make the archive private before it has any content
      ansible.builtin.file: {path: "{{ item.path }}", state: "{{ item.state }}", mode: "{{ item.mode }}"}
      loop:
        - {path: "{{ backup_saved_as | dirname }}", state: directory, mode: u+rwx}
        - {path: "{{ backup_saved_as }}.part", state: touch, mode: "0600"}
      delegate_to: localhost
      vars:
        ansible_become: false

    - name: Fetch the archive
      ansible.builtin.fetch: {src: "{{ backup_packed.path }}", dest: "{{ backup_saved_as }}.part", flat: true}
      become: false

    - name: Give the archive its final name
      ansible.builtin.command:
        argv: [mv, --, "{{ backup_saved_as }}.part", "{{ backup_saved_as }}"]
      changed_when: true
      delegate_to: localhost
      vars:
        ansible_become: false

    - name: Summary
      ansible.builtin.debug:
        msg:
          - "Backup: {{ backup_saved_as }}"
          - It holds the cluster's secrets{{ ', encrypted' if backup_recipients else '' }}.
  rescue:
    - name: Remove an unfinished archive from the control machine
      ansible.builtin.file: {path: "{{ backup_saved_as }}.part", state: absent}
      delegate_to: localhost
      vars:
        ansible_become: false
      when: backup_packed.path is defined

    - name: Say why there is no backup
      ansible.builtin.fail:
        msg: "No backup was saved in {{ backup_dir }}: {{ ansible_failed_result.msg | default('see the error above') }}"
  always:
    - name: Clear up on the controller
      ansible.builtin.file: {path: "{{ backup_transit.path }}", state: absent}
      become: true
      when: backup_transit.path is defined
