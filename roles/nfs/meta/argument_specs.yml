---
argument_specs:
  main:
    short_description: The first host of nfs_server exports these directories, and every other host mounts them.
    options:
      nfs_exports:
        type: list
        elements: dict
        description: They have the same path on every host.
        options:
          path: {type: str, required: true, description: The directory. It is created if need be.}
          mode: {type: str, default: "0755", description: "Its mode, in quotes."}
          read_only: {type: bool, default: false, description: Only the server can write.}
          hide_files: {type: bool, default: false, description: Mount it even over a directory that has files.}
