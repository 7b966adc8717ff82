---
argument_specs:
  main:
    short_description: Shared file systems.
    options:
      storage_mounts:
        type: list
        elements: dict
        description: The file systems that the host needs. One that you take off the list is unmounted.
        options:
          path: {type: str, required: true, description: The mount point.}
          type:
            type: str
            required: true
            choices: [nfs, lustre, weka, gpfs, external]
            description: The last two are managed elsewhere, and only checked and waited for.
          source: {type: str, description: "As mount takes it. Needed for nfs, lustre and weka."}
          options: {type: list, elements: str, description: Further mount options.}
          read_only: {type: bool, default: false, description: For datasets.}
          shared: {type: bool, default: true, description: Whether every node sees the same files there.}
          hide_files: {type: bool, default: false, description: Mount it even over a directory that has files.}
      storage_timeout:
        type: int
        description: The seconds that a mount may take, up to 280.
