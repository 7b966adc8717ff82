---
- name: Leave a provider's Slurm alone
  ansible.builtin.meta: end_host
  when: "'provider_slurm' in group_names"

- name: Choose the new key
  railyard.gpu.munge_rotation:
    step: begin
    munge_key: "{{ hostvars[rotate_key_controller].munge_key | default(munge_key | default(omit)) }}"
  run_once: true
  delegate_to: "{{ rotate_key_controller }}"
  register: rotate_key_begun
  no_log: true

- name: Stop if there is no key to change to
  ansible.builtin.fail:
    msg: "The key stays as it is: {{ rotate_key_begun.refusal }}"
  run_once: true
  when: rotate_key_begun.refusal is defined

- name: Hand the key out
  ansible.builtin.import_tasks: hand_out.yml

- name: Switch the controller to the new key, which the hosts then follow
  railyard.gpu.munge_rotation:
    step: switch
    hosts: "{{ hostvars | railyard.gpu.succeeded(ansible_play_hosts, 'rotate_key_handed_out') + [rotate_key_controller] }}"
  run_once: true
  delegate_to: "{{ rotate_key_controller }}"
  register: rotate_key_switched

- name: See that each host has the key, and tidy up
  ansible.builtin.import_tasks: settle.yml
  when: rotate_key_is_member and not ansible_check_mode

- name: Stop if the switch was refused
  ansible.builtin.fail:
    msg: "The key stays as it is: {{ rotate_key_switched.refusal }}"
  run_once: true
  when: rotate_key_switched.refusal is defined

- name: Return the nodes to service
  railyard.gpu.munge_rotation:
    step: finish
    hosts: "{{ hostvars | railyard.gpu.succeeded(ansible_play_hosts, 'rotate_key_settled') + [rotate_key_controller] }}"
  run_once: true
  delegate_to: "{{ rotate_key_controller }}"
  register: rotate_key_finished

- name: Summary
  ansible.builtin.debug:
    msg:
      - The cluster has a new munge key. Take a new backup, because earlier ones hold the old key.
      - "Still on the old key: {{ rotate_key_finished.left_behind | join(', ') or 'none' }}."
      - A host on the old key takes no jobs. Run site.yml on it when it is back.
  run_once: true
  when: not ansible_check_mode
