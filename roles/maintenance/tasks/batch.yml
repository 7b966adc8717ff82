---
- name: Drain the batch, and wait for its jobs
  railyard.gpu.upgrade_rollout:
    owner: maintenance
    empty: "{{ ansible_play_batch }}"
    timeout: "{{ lookup('railyard.gpu.setting', 'maintenance_timeout') }}"
  run_once: true
  delegate_to: "{{ groups[groups | railyard.gpu.controller_group] | first }}"
  register: maintenance_emptied

- name: Say which nodes are left out
  ansible.builtin.debug:
    msg: "Left out: {{ inventory_hostname }}: {{ maintenance_emptied.left_out[inventory_hostname] }}"
  when: inventory_hostname in maintenance_emptied.left_out

- name: Patch and reboot
  when: inventory_hostname not in maintenance_emptied.left_out
  block:
    # The driver, the kernel and Slurm are held. The playbook upgrade moves those.
    - name: Upgrade the packages that are not held
      ansible.builtin.apt: {upgrade: safe, update_cache: true, lock_timeout: 600}
      when: maintenance_action == 'patch'

    - name: Reboot
      ansible.builtin.import_role: {name: railyard.gpu.reboot, tasks_from: now}

    - name: Wait for the health checks to pass
      ansible.builtin.command:
        cmd: railyard-health verdict --wait 600
        removes: /etc/systemd/system/multi-user.target.wants/railyard-health.service
      changed_when: false

- name: Put the batch back in service
  railyard.gpu.upgrade_rollout:
    owner: maintenance
    release: "{{ ansible_play_batch | difference(maintenance_emptied.left_out) }}"
  run_once: true
  delegate_to: "{{ groups[groups | railyard.gpu.controller_group] | first }}"
