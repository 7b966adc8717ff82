---
- name: Stop where reboots are not allowed
  ansible.builtin.fail:
    msg: Its new driver needs a reboot, and reboot_allowed is off. Reboot it, and run site.yml again.
  when: not reboot_allowed | bool

- name: Keep jobs away
  railyard.gpu.slurm_idle:
    name: "{{ preflight_host.name }}"

- name: Reboot
  ansible.builtin.reboot:
    msg: Railyard reboots this host to load a new driver.
    reboot_timeout: "{{ reboot_timeout }}"
    # The boot id alone would not change in a container.
    boot_time_command: cat /proc/sys/kernel/random/boot_id; systemctl show --value --property=UserspaceTimestampMonotonic
  notify: changed
