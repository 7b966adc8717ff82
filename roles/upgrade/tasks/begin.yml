---
- name: Drain the batch, and wait for its jobs
  railyard.gpu.upgrade_rollout:
    empty: "{{ ansible_play_batch }}"
    timeout: "{{ lookup('railyard.gpu.setting', 'upgrade_timeout') }}"
  run_once: true
  delegate_to: "{{ upgrade_controller }}"

- name: Move Slurm
  railyard.gpu.upgrade_slurm: {step: install, release: "{{ upgrade_slurm }}"}
  when: upgrade_slurm is truthy

- name: Take the old driver out, and put the kernel and packages in
  railyard.gpu.upgrade_node:
    step: begin
    driver: "{{ upgrade_driver }}"
    kernel: "{{ upgrade_kernel }}"
    packages: "{{ upgrade_packages }}"
    rollback: "{{ upgrade_rollback }}"
  register: upgrade_begun

- name: Reboot into them
  ansible.builtin.import_role: {name: railyard.gpu.reboot, tasks_from: now}
  when: upgrade_begun.reboot
