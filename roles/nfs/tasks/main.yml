---
- name: Run the NFS server
  railyard.gpu.ensure:
    packages: [nfs-kernel-server]
    files: "{{ preflight_host.storage.exported }}"
    services: [{name: nfs-server}]
  when: preflight_host.storage.exported | length > 0
  any_errors_fatal: true
  notify: changed

# The server must know a client before it mounts, even when --limit leaves the server out.
- name: Export to the hosts of this run
  railyard.gpu.ensure:
    files: "{{ preflight_plan.export_files }}"
    commands:
      - run: [sh, -c, 'touch "$0.new" && exportfs -ra && mv "$0.new" "$0"', /var/lib/nfs/railyard-exported]
        unless: [sh, -c, '[ -e "$0" ] && ! find /etc/exports.d -newer "$0" | grep -q .', /var/lib/nfs/railyard-exported]
  run_once: true
  delegate_to: "{{ preflight_plan.nfs_server or inventory_hostname }}"
  when: preflight_plan.export_files | length > 0
  notify: changed
