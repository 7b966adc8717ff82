---
- name: Keep jobs away
  railyard.gpu.slurm_idle:
    name: "{{ preflight_host.name }}"

- name: Reboot the idle host
  ansible.builtin.import_tasks: now.yml
  notify: changed
