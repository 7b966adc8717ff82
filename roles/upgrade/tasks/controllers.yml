---
- name: See that the new Slurm can be had
  railyard.gpu.upgrade_slurm: {step: check, release: "{{ upgrade_slurm }}"}
  register: upgrade_slurm_behind

- name: Back the controller up
  railyard.gpu.backup:
  when: inventory_hostname == upgrade_controller and upgrade_slurm_behind.due | length > 0
  register: upgrade_backup

- name: Name the backup
  ansible.builtin.debug:
    msg: "The way back is {{ upgrade_backup.path }} on {{ upgrade_controller }}."
  when: upgrade_backup.path is defined

- name: Stop the standby controllers, which could not read the new state
  railyard.gpu.ensure:
    commands: [{run: [systemctl, stop, slurmctld], unless: ["false"]}]
  when: inventory_hostname in groups.slurm_controller[1:] and upgrade_slurm_behind.due | length > 0

- name: Move slurmdbd and slurmctld
  railyard.gpu.upgrade_slurm: {step: install, release: "{{ upgrade_slurm }}"}
  when: inventory_hostname == upgrade_controller

- name: Move the standby controllers
  railyard.gpu.upgrade_slurm: {step: install, release: "{{ upgrade_slurm }}"}
  when: inventory_hostname in groups.slurm_controller[1:]
