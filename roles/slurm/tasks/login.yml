---
- name: Run sackd, which fetches Slurm's configuration
  railyard.gpu.ensure:
    files:
      - path: /etc/systemd/system/sackd.service.d/railyard.conf
        content: "{{ lookup('ansible.builtin.template', 'sackd.conf.j2') }}"
    services:
      - name: sackd
        watch: [/etc/systemd/system/sackd.service.d/railyard.conf]
        ready: [scontrol, ping]
  notify: changed
