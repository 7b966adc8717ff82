---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Export directories from the NFS server
    description: >-
      Runs the NFS server on the first host of the group nfs_server, and exports its directories to the cluster's other
      hosts. The role storage mounts them there.
    options:
      nfs_exports:
        type: list
        elements: dict
        default: [{"path": "/home"}]
        description: >-
          The directories that the first host of nfs_server shares. Every other host mounts each one at the same path.
        options:
          path:
            type: str
            required: true
            description: The absolute path of the directory. It is created if it is missing.
          mode:
            type: str
            default: "0755"
            description: The permissions of the directory, as an octal number in quotes such as "1777".
          read_only:
            type: bool
            default: false
            description: Whether to export the directory read-only, so that only the server can write to it.
          user_quota_gib:
            type: int
            description: >-
              The most that each user may store on the directory's file system, in GiB. That file system must have user
              quotas turned on. If unset, there is no limit.
          quota_exceptions:
            type: dict
            description: Other limits in GiB for single users, by login name. 0 means no limit.
          hide_files:
            type: bool
            default: false
            description: >-
              Whether a host may mount the export over a directory that already has files, which hides them. Otherwise
              preflight skips that host.
