---
- name: Run the accounting database
  railyard.gpu.ensure:
    packages: [mariadb-server]
    files:
      - path: /etc/mysql/mariadb.conf.d/60-railyard.cnf
        content: "{{ lookup('ansible.builtin.template', 'mariadb.cnf.j2') }}"
    services:
      - {name: mariadb, watch: [/etc/mysql/mariadb.conf.d/60-railyard.cnf], alive: [mariadb-admin, ping]}
  notify: changed

- name: Put back the queue and the history from a backup
  railyard.gpu.restore:
    state_directory: "{{ slurm_cluster_plan.state_directory }}"
  when: slurm_cluster_plan.restoring
  register: slurm_restored
  notify: changed

- name: Run slurmdbd
  railyard.gpu.ensure:
    files:
      - path: /etc/slurm/slurmdbd.conf
        # Only your own keys can hold a secret. Without one, discovery has already checked this task.
        content: "{{ omit if slurm_own_dbd_keys else {} | railyard.gpu.slurmdbd_conf }}"
        secret_content: "{{ slurm_own_dbd_keys | railyard.gpu.slurmdbd_conf if slurm_own_dbd_keys else omit }}"
        show_diff: false
        owner: slurm
        group: slurm
        mode: "0600"
      - path: /etc/systemd/system/slurmdbd.service.d/railyard.conf
        content: "{{ lookup('ansible.builtin.template', 'slurmdbd.conf.j2') }}"
    commands:
      - run:
          - mariadb
          - -e
          - >-
            CREATE DATABASE IF NOT EXISTS slurm_acct_db;
            GRANT ALL ON slurm_acct_db.* TO slurm@localhost IDENTIFIED VIA unix_socket
        unless: [setpriv, --reuid=slurm, mariadb, --user=slurm, -e, USE slurm_acct_db]
      - run: [sh, -c, systemctl unmask slurmctld && systemctl unmask --runtime slurmctld && systemctl enable slurmctld]
        unless: [systemctl, is-enabled, --quiet, slurmctld]
    services:
      - name: slurmdbd
        watch: [/etc/slurm/slurmdbd.conf, /etc/systemd/system/slurmdbd.service.d/railyard.conf]
        ready: [sh, -c, "ss -Hltn sport = :{{ slurm_cluster_plan.accounting_port }} | grep -q ."]
        alive: [sh, -c, "! systemctl is-active --quiet slurmdbd || sacctmgr --noheader list cluster"]
  vars:
    slurm_own_dbd_keys: "{{ lookup('railyard.gpu.setting', 'slurm_dbd_conf') }}"
  notify: changed
