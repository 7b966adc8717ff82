---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'adopt') }}"
  run_once: true
  tags: [always]

- name: Read the cluster, and write its inventory
  ansible.builtin.import_tasks: read.yml
  when: adopt_confirm is falsy

- name: Check the plan against the cluster, and claim its hosts
  ansible.builtin.include_tasks: claim.yml
  when: adopt_confirm is truthy
