---
- name: Run slurmd, and guard SSH
  railyard.gpu.ensure:
    files:
      - {path: /var/lib/slurm/slurmd, state: directory, owner: slurm, group: slurm}
      - path: /usr/local/libexec/railyard/wait-for-gpus
        content: "{{ lookup('ansible.builtin.file', 'wait-for-gpus.sh', rstrip=false) }}"
        mode: "0755"
      - path: /etc/systemd/system/slurmd.service.d/railyard.conf
        content: "{{ lookup('ansible.builtin.template', 'slurmd.conf.j2') }}"
      # Otherwise the end of one login deletes the shared memory of all that user's jobs.
      - {path: /etc/systemd/logind.conf.d/railyard.conf, content: "[Login]\nRemoveIPC=no\n"}
      - path: /usr/local/libexec/railyard/is-admin
        content: "{{ slurm_plan.admin_test }}"
        mode: "0755"
      - path: /etc/pam.d/sshd
        block: "{{ lookup('ansible.builtin.file', 'sshd.pam') if slurm_plan.restrict_ssh else '' }}"
    commands: "{{ [slurm_fetch_again] + ([slurm_no_pam_systemd] if slurm_plan.restrict_ssh else []) }}"
    services:
      - {name: systemd-logind, watch: [/etc/systemd/logind.conf.d/railyard.conf], optional: true}
      - {name: sackd, state: stopped}
      - name: slurmd
        watch: [/etc/systemd/system/slurmd.service.d/railyard.conf]
        alive: [sh, -c, "! systemctl is-active --quiet slurmd || scontrol show slurmd"]
  vars:
    slurm_daemon: slurmd
    # pam_systemd would pull an adopted SSH session back out of the job's cgroup, and so out of its limits.
    slurm_no_pam_systemd:
      run: [env, DEBIAN_FRONTEND=noninteractive, pam-auth-update, --disable, systemd]
      unless: [sh, -c, '! grep -q "^[^#]*pam_systemd\.so" /etc/pam.d/common-session']
  notify: changed
