---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Mount shared file systems
    description: >-
      Mounts NFS, Lustre and Weka file systems through systemd, and waits for those that are managed elsewhere. slurmd
      does not start until all of them are there.
    options:
      storage_mounts:
        type: list
        elements: dict
        default: []
        description: >-
          The file systems that this host needs, besides those of nfs_exports. One that Railyard mounted is unmounted
          when you take it off the list.
        options:
          path:
            type: str
            required: true
            description: The absolute path at which the file system is mounted.
          type:
            type: str
            required: true
            choices: [nfs, lustre, weka, gpfs, external]
            description: >-
              The kind of file system. Railyard mounts nfs, lustre and weka itself, and only checks and waits for gpfs
              and external.
          source:
            type: str
            description: >-
              The server and file system in the form that mount takes, such as filer:/archive. It is required for the
              types nfs, lustre and weka.
          options:
            type: list
            elements: str
            description: Extra mount options, one to an item. Each replaces Railyard's option of the same name.
          read_only:
            type: bool
            default: false
            description: Whether the file system is mounted read-only, as suits a data set.
          shared:
            type: bool
            default: true
            description: >-
              Whether every node sees the same files at this path. Only a shared, writable mount is used for container
              images and the state of standby controllers.
          hide_files:
            type: bool
            default: false
            description: >-
              Whether to mount the file system even over a directory that already has files, which hides them. Otherwise
              preflight skips that host.
      storage_timeout:
        type: int
        default: 120
        description: How long mounting one file system may take, in seconds, from 1 to 280.
