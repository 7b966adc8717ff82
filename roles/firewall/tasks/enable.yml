---
- name: Put the firewall in force, on trial
  railyard.gpu.ensure:
    packages: [nftables]
    files:
      - path: /etc/railyard/firewall.nft
        content: "{{ lookup('ansible.builtin.template', 'firewall.nft.j2') }}"
        validate: [nft, --check, --file]
      - path: /etc/systemd/system/railyard-firewall.service
        content: "{{ lookup('ansible.builtin.file', 'railyard-firewall.service', rstrip=false) }}"
    commands:
      - run: [systemctl, stop, railyard-firewall]
        unless: [sh, -c, "! systemctl is-active -q railyard-firewall || nft list table inet railyard >/dev/null"]
    services:
      - name: railyard-firewall
        watch: [/etc/railyard/firewall.nft, /etc/systemd/system/railyard-firewall.service]

- name: Drop the connection that is already open
  ansible.builtin.meta: reset_connection

- name: Confirm the firewall, now that a new connection has passed it
  railyard.gpu.ensure:
    commands:
      - run: [sh, -c, 'cp "$0" "$0.proven"; systemctl stop railyard-firewall-undo.timer; true', /etc/railyard/firewall.nft]
        unless: [cmp, -s, /etc/railyard/firewall.nft, /etc/railyard/firewall.nft.proven]
