---
- name: End the role where it has nothing to do
  ansible.builtin.meta: end_role
  when: nfs_plan is none and nfs_cluster_plan is none

- name: Run the NFS server
  railyard.gpu.ensure:
    packages: "{{ nfs_plan.packages }}"
    files: "{{ nfs_plan.directories + nfs_quota_program + nfs_plan.quota_timer.files + nfs_plan.quota_settings }}"
    commands: "{{ nfs_plan.quota_commands }}"
    services: "{{ [{'name': 'nfs-server'}] + nfs_plan.quota_timer.services }}"
  vars:
    nfs_quota_program: "{{ query('railyard.gpu.program', nfs_plan.quota_timer.programs) }}"
  when: nfs_plan is not none
  any_errors_fatal: true
  notify: changed

# The server must know a client before it mounts, even when --limit leaves the server out.
- name: Export to the hosts of this run
  railyard.gpu.ensure:
    files: "{{ nfs_cluster_plan.export_files }}"
    commands:
      - run: [sh, -c, 'touch "$0.new" && exportfs -ra && mv "$0.new" "$0"', /var/lib/nfs/railyard-exported]
        unless: [sh, -c, '[ -e "$0" ] && ! find /etc/exports.d -newer "$0" | grep -q .', /var/lib/nfs/railyard-exported]
  run_once: true
  delegate_to: "{{ nfs_cluster_plan.server | default(inventory_hostname) }}"
  when: nfs_cluster_plan is not none
  notify: changed
