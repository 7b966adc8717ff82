---
- name: Stop Slurm and munge, and have each copy make its own SSH host keys
  railyard.gpu.ensure:
    files:
      - path: /etc/systemd/system/railyard-ssh-host-keys.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-ssh-host-keys.service', rstrip=false) }}"
    commands:
      - run: [systemctl, enable, railyard-ssh-host-keys.service]
        unless: [systemctl, is-enabled, --quiet, railyard-ssh-host-keys.service]
    services:
      - {name: slurmd, state: stopped}
      - {name: munge, state: stopped}

# One task, and the last: without host keys, sshd takes no new connection until the next boot.
- name: Remove the host's name, machine id and keys
  railyard.gpu.ensure:
    files:
      # Munge's package makes a key when it is installed.
      - {path: /etc/munge/munge.key, state: absent}
      - {path: /var/lib/systemd/random-seed, state: absent}
    commands:
      # Both are emptied in place, since a container has them mounted. systemd fills the first at boot.
      - {run: [truncate, --size=0, /etc/machine-id], unless: [test, "!", -s, /etc/machine-id]}
      - {run: [truncate, --size=0, /etc/hostname], unless: [test, "!", -s, /etc/hostname]}
      # systemd would take the machine id from this copy.
      - run: [ln, -sf, /etc/machine-id, /var/lib/dbus/machine-id]
        unless: [sh, -c, '[ -L "$0" ] || [ ! -e "$0" ]', /var/lib/dbus/machine-id]
      - run: [sh, -c, rm /etc/ssh/ssh_host_*]
        unless: [sh, -c, "! ls /etc/ssh/ssh_host_*"]
