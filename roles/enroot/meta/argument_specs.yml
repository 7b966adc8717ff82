---
argument_specs:
  main:
    short_description: Enroot on compute and login nodes, and the shared images.
    options:
      enroot_enabled:
        type: bool
        description: Install Enroot and Pyxis. Turned off, Pyxis and the hooks go, and the packages and images stay.
      enroot_version:
        type: str
        description: Without it, an installed Enroot stays, and other hosts get 4.1.2.
      enroot_url:
        type: str
        description: Its releases, or a mirror with the same folders.
      enroot_sha256:
        type: dict
        description: The checksums of its packages, by file name.
      enroot_package_files:
        type: list
        elements: str
        description: Package files to install instead, as paths from the inventory's folder.
      enroot_local_dir:
        type: str
        description: For containers' files and caches. Without it, on scratch, else in /var/lib/enroot.
      enroot_conf:
        type: dict
        description: Keys of enroot.conf. Enroot's shell evaluates the values. A null removes one of Railyard's.
      enroot_credentials:
        type: list
        elements: dict
        no_log: true
        description: For private registries.
        options:
          registry: {type: str, required: true, description: Its host name.}
          login: {type: str, required: true, description: "For NGC, $oauthtoken."}
          password: {type: str, required: true, no_log: true, description: Keep it in a vault.}
          for_users: {type: bool, default: false, description: "Every user may use it, and so can read it."}
      enroot_images:
        type: list
        elements: dict
        description: Images to import once, as NAME.sqsh.
        options:
          name: {type: str, required: true, description: The file's name.}
          source: {type: str, required: true, description: As enroot import takes it.}
          allow_http: {type: bool, default: false, description: The registry has no TLS.}
      enroot_image_dir:
        type: str
        description: Where they are kept. Without it, in the folder containers of a shared writable mount.
