---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install Enroot and import shared container images
    description: >-
      Installs and configures Enroot on compute and login nodes, and imports the listed images into a shared directory.
    options:
      enroot_enabled:
        type: bool
        default: true
        description: >-
          Whether to install Enroot and Pyxis. Setting this to false removes Pyxis and Enroot's prolog and epilog, and
          keeps the packages and images.
      enroot_version:
        type: str
        description: >-
          The release of Enroot to install, such as 4.1.2. If unset, a host keeps the Enroot that it has, and a host
          with none gets 4.1.2.
      enroot_url:
        type: str
        default: "https://github.com/NVIDIA/enroot/releases/download"
        description: >-
          The address under which Enroot's releases are downloaded, or that of a mirror with the same folders.
      enroot_sha256:
        type: dict
        default: {}
        description: >-
          The SHA-256 checksums of Enroot's package files, by file name. A file without an entry is not checked, and the
          run warns.
      enroot_package_files:
        type: list
        elements: str
        default: []
        description: >-
          Your own .deb files of Enroot to install instead of downloading it. Relative paths start at the inventory's
          folder, or else at the playbook's.
      enroot_local_dir:
        type: str
        description: >-
          The directory on each host for containers' files and caches. If unset, it is the folder enroot in the scratch
          space, or /var/lib/enroot on a host without scratch space.
      enroot_conf:
        type: dict
        default: {}
        description: >-
          Extra settings for enroot.conf, by name; Enroot evaluates each value in a shell. A null value removes one of
          Railyard's settings.
      enroot_credentials:
        type: list
        elements: dict
        default: []
        no_log: true
        description: The logins for private container registries. If empty, only public images can be imported.
        options:
          registry:
            type: str
            required: true
            description: The host name of the registry, such as nvcr.io.
          login:
            type: str
            required: true
            description: The user name at the registry. For NVIDIA's NGC, it is the literal text $oauthtoken.
          password:
            type: str
            required: true
            no_log: true
            description: The password or API key at the registry. Keep it in Ansible Vault.
          for_users:
            type: bool
            default: false
            description: >-
              Whether users' own imports may use this login too. If so, every user of the cluster can read the password.
      enroot_images:
        type: list
        elements: dict
        default: []
        description: >-
          The container images to import into enroot_image_dir. An image is imported again only when its source changes
          or its file is deleted.
        options:
          name:
            type: str
            required: true
            description: The name of the image's file, without the ending .sqsh.
          source:
            type: str
            required: true
            description: >-
              The image's address in the form that enroot import takes, such as
              docker://nvcr.io#nvidia/pytorch:25.10-py3.
          allow_http:
            type: bool
            default: false
            description: Whether to fetch this image over plain HTTP, for a registry that has no TLS.
      enroot_image_dir:
        type: str
        description: >-
          The directory in which imported images are kept. If unset, it is the folder containers on a shared writable
          mount, or /srv/containers where there is no such mount.
