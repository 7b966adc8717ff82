---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'restore') }}"
  tags: [always]

- name: Ask for a backup
  ansible.builtin.fail:
    msg: "{{ restore_archive | default('restore_archive', true) }} is no file. Name the backup with -e restore_archive=FILE."
  when: restore_archive is falsy or restore_archive | expanduser | realpath is not file

# Checked here, because the next tasks would log it.
- name: Ask for the private key as a file
  ansible.builtin.fail:
    msg: restore_identity is no file. Name the file that holds the private key, not the key itself.
  when: restore_identity is truthy and restore_identity | expanduser | realpath is not file

- name: Bring the backup to the controller
  block:
    - name: Make a private directory on the control machine
      ansible.builtin.tempfile: {state: directory, prefix: railyard-}
      delegate_to: localhost
      vars:
        ansible_become: false
      check_mode: false
      changed_when: false
      register: restore_local

    - name: Decrypt the backup if it is encrypted
      railyard.gpu.decrypt_backup:
        archive: "{{ restore_archive | expanduser | realpath }}"
        identity: "{{ restore_identity | expanduser | realpath if restore_identity else omit }}"
        directory: "{{ restore_local.path }}"
      delegate_to: localhost
      vars:
        ansible_become: false
      register: restore_plain

    - name: Make a private directory
      ansible.builtin.tempfile: {state: directory, path: /var/tmp, prefix: railyard-}
      check_mode: false
      register: restore_transit

    - name: Copy the backup
      ansible.builtin.copy:
        src: "{{ restore_plain.path }}"
        dest: "{{ restore_transit.path }}/backup.tar.gz"
        mode: "0600"
      check_mode: false
      diff: false

    # The key may have been rotated since the backup. A host that is down or has no key has no say.
    - name: Ask a few other hosts which munge key they use
      ansible.builtin.command:
        argv: [sh, -c, 'printf "%s %s" "$(cat /etc/railyard/cluster-id)" "$(base64 -w0 /etc/munge/munge.key)"']
      loop: "{{ restore_witnesses }}"
      delegate_to: "{{ item }}"
      ignore_unreachable: true
      check_mode: false
      changed_when: false
      failed_when: false
      no_log: true
      register: restore_answers

    # One that does not answer may still have data, so then the control plane does not count as lost.
    - name: Ask Kubernetes's control plane whether it has its data
      railyard.gpu.kubernetes_snapshot:
      loop: "{{ restore_control_plane }}"
      delegate_to: "{{ item }}"
      ignore_unreachable: true
      register: restore_etcd

    - name: Verify the backup, and put its records and secrets in place
      railyard.gpu.restore:
        archive: "{{ restore_transit.path }}/backup.tar.gz"
        overwrite: "{{ restore_overwrite }}"
        queue: "{{ restore_queue }}"
        history: "{{ restore_history }}"
        keys_in_use: "{{ restore_answers.results | map(attribute='stdout', default='') | map('trim') | select }}"
        inventory: "{{ dict(restore_members | zip(restore_addresses)) }}"
        kubernetes_is_lost: "{{ restore_kubernetes_is_lost }}"
      register: restore_staged

    - name: Bring etcd's snapshot to the control plane
      ansible.builtin.include_tasks: snapshot.yml
      when: restore_kubernetes_is_lost and not ansible_check_mode

    - name: Choose the other hosts to rebuild
      ansible.builtin.set_fact:
        restore_rebuilt: "{{ restore_staged.unrecorded + (restore_kubernetes_hosts if restore_kubernetes_is_lost else []) }}"

    - name: Say what was decided
      ansible.builtin.debug:
        msg: "{{ ['The backup is of ' ~ restore_staged.time ~ '.'] + restore_staged.lines + ([restore_kubernetes_line] if restore_control_plane else []) }}"
  always:
    - name: Clear up on the control machine
      ansible.builtin.file: {path: "{{ restore_local.path }}", state: absent}
      delegate_to: localhost
      vars:
        ansible_become: false
      check_mode: false
      changed_when: false
      when: restore_local.path is defined

    - name: Clear up
      ansible.builtin.file: {path: "{{ restore_transit.path }}", state: absent}
      check_mode: false
      when: restore_transit.path is defined
