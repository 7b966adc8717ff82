---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'provision') }}"
  tags: [always]

- name: Drain the machines that are to be redeployed
  when: provision_machines | length > 0
  block:
    - name: Refuse to redeploy the controller
      ansible.builtin.fail:
        msg: >-
          Redeploying needs the controller in the inventory, to drain nodes, and cannot be done to the controller:
          it holds the cluster's records and secrets.
      when: provision_controller is none or provision_controller in provision_machines

    - name: Check that the machines can be redeployed
      railyard.gpu.provider:
        cluster: "{{ railyard_cluster_name | default('railyard') }}"
        redeploy: "{{ provision_machines }}"
      check_mode: true
      changed_when: false
      register: provision_preview

    - name: Stop before draining if any cannot
      ansible.builtin.fail:
        msg: "Nothing was drained or redeployed. {{ provision_refusals | map('join', ': ') | join('. ') }}"
      vars:
        provision_refusals: "{{ provision_preview.failures.items() | selectattr(0, 'in', provision_machines) }}"
      when: provision_refusals | length > 0

    - name: Drain the machines and wait for their jobs
      railyard.gpu.slurm_nodes:
        drain: "{{ dict(provision_machines | product(['it is being deployed again'])) }}"
        owner: provision
        wait_for_jobs: "{{ lookup('railyard.gpu.setting', 'provision_drain_timeout') }}"
      delegate_to: "{{ provision_controller or inventory_hostname }}"
      become: true

- name: Get the hosts from the provider
  railyard.gpu.provider:
    cluster: "{{ railyard_cluster_name | default('railyard') }}"
    redeploy: "{{ provision_machines }}"
  register: provision_result

# A machine that could not be released still has its old system, and stays drained in this playbook's name.
- name: Let site.yml lift the drains of the redeployed machines
  railyard.gpu.slurm_nodes:
    hand_over: "{{ provision_machines | select('in', provision_result.steps_taken) }}"
  delegate_to: "{{ provision_controller or inventory_hostname }}"
  become: true
  when: provision_machines | length > 0

- name: Learn the new machines' host keys
  railyard.gpu.host_keys:
    hosts: "{{ provision_result.deployed }}"
    path: "{{ lookup('railyard.gpu.setting', 'provision_known_hosts') }}"
  when: provision_result.deployed is defined
  register: provision_keys

- name: Summary
  ansible.builtin.debug:
    msg: >-
      {{ (provision_result.changes or ['Nothing to change.']) + provision_result.notices | default([])
         + [provision_result.progress | default('')] | select }}

- name: Name the machines that failed
  ansible.builtin.fail:
    msg: "{{ provision_failures | join('\n') }}"
  vars:
    provision_failures: >-
      {{ provision_result.failure_lines | default([])
         + provision_keys.silent | default([]) | product([': its SSH gives no answer']) | map('join') }}
  when: provision_failures | length > 0
