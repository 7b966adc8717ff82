---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'report') }}"
  run_once: true
  tags: [always]

- name: Report on the period
  run_once: true
  block:
    - name: Add up Slurm's accounting
      railyard.gpu.report:
        start: "{{ report_start | default('', true) | string }}"
        end: "{{ report_end | default('', true) | string }}"
        checkpoint_minutes: "{{ lookup('railyard.gpu.setting', 'report_checkpoint_minutes') }}"
      delegate_to: "{{ report_host }}"
      register: report_result

    - name: Make room for the report
      ansible.builtin.file:
        path: "{{ report_saved_as | dirname }}"
        state: directory
        mode: u+rwx
      delegate_to: localhost
      vars:
        ansible_become: false

    - name: Save the report
      ansible.builtin.copy:
        content: "{{ report_result[item] }}"
        dest: "{{ report_saved_as }}.{{ item }}"
        mode: "0644"
      loop: [json, html]
      delegate_to: localhost
      vars:
        ansible_become: false
      diff: false

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ report_result.lines + ([] if ansible_check_mode else ['Report: ' ~ report_saved_as ~ '.html']) }}"
