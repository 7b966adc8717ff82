---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'support') }}"
  run_once: true
  tags: [always]

- name: Refuse to gather evidence from a whole cluster
  ansible.builtin.fail:
    msg: No node is named. Add --limit NODE.
  run_once: true
  when: ansible_limit is not defined and ansible_play_hosts | length > 1

# A broken node or controller is the usual case here. The summary says what is missing.
- name: Ask the node
  railyard.gpu.support_evidence:
    bug_report: "{{ lookup('railyard.gpu.setting', 'support_bug_report') and not ansible_check_mode }}"
  register: support_of_node
  ignore_unreachable: true
  ignore_errors: true

- name: Ask the controller
  railyard.gpu.support_evidence:
    about: "{{ inventory_hostname }}"
  delegate_to: "{{ support_controller }}"
  register: support_of_controller
  ignore_unreachable: true
  ignore_errors: true

- name: Save the archive and its summary
  railyard.gpu.support_archive:
    host: "{{ inventory_hostname }}"
    of_node: "{{ support_of_node.evidence | default('') }}"
    of_controller: "{{ support_of_controller.evidence | default('') }}"
    directory: "{{ lookup('railyard.gpu.setting', 'support_dir') | expanduser | realpath }}"
  delegate_to: localhost
  vars:
    ansible_become: false
  register: support_saved

- name: Summary
  ansible.builtin.debug:
    msg: "{{ support_saved.lines }}"
