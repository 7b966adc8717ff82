---
- name: Stop where reboots are not allowed
  ansible.builtin.fail:
    msg: It needs a reboot, and reboot_allowed is off. Reboot it, and run this again.
  when: not lookup('railyard.gpu.setting', 'reboot_allowed')

- name: Reboot
  ansible.builtin.reboot:
    msg: Railyard reboots this host.
    reboot_timeout: "{{ lookup('railyard.gpu.setting', 'reboot_timeout') }}"
    # The boot id alone would not change in a container.
    boot_time_command: cat /proc/sys/kernel/random/boot_id; systemctl show --value --property=UserspaceTimestampMonotonic
