---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'accept') }}"
  tags: [always]

- name: Test the cluster through Slurm
  run_once: true
  when: not ansible_check_mode
  block:
    - name: Run the tests on idle nodes
      railyard.gpu.accept:
        options: "{{ accept_options }}"
        hosts: "{{ accept_limited_to }}"
      delegate_to: "{{ accept_submit_host }}"
      become: "{{ 'provider_slurm' not in hostvars[accept_submit_host].group_names }}"
      register: accept_result

    - name: Make room for the report
      ansible.builtin.file:
        path: "{{ accept_saved_as | dirname }}"
        state: directory
        mode: u+rwx
      delegate_to: localhost
      vars:
        ansible_become: false

    - name: Save the report
      ansible.builtin.copy:
        content: "{{ accept_result[item] }}"
        dest: "{{ accept_saved_as }}.{{ item }}"
        mode: "0644"
      loop: [json, html]
      delegate_to: localhost
      vars:
        ansible_become: false
      diff: false

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ accept_result.lines + ['Report: ' ~ accept_saved_as ~ '.html'] }}"

    - name: Fail a cluster that failed
      ansible.builtin.fail:
        msg: "{{ accept_result.lines[0] }}"
      when: accept_result.verdict == 'fail' or accept_result.tested == 0
