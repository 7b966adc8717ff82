---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install the Lustre client
    description: >-
      Installs, configures and tunes the client on hosts that have a Lustre mount in storage_mounts, and holds their
      kernel.
    options:
      lustre_modules:
        type: str
        default: "dkms"
        choices: [dkms, prebuilt, existing]
        description: >-
          Where Lustre's kernel modules come from. With dkms each host compiles them, with prebuilt it installs the
          package for its kernel, and with existing it uses those of its image.
      lustre_repository:
        type: dict
        description: An apt repository that has the Lustre client. If unset, the host's own repositories must have it.
        options:
          url:
            type: str
            required: true
            description: The address of the repository, without a password.
          suite:
            type: str
            default: ./
            description: The suite of the repository, or ./ for a flat repository.
          components:
            type: list
            elements: str
            description: The components of the repository, such as main. Leave this out for a flat repository.
          key:
            type: str
            required: true
            description: The text of the repository's public signing key, as gpg --armor --export prints it.
      lustre_networks:
        type: str
        description: >-
          The networks that LNet uses, such as o2ib0(ib0). If unset, they are the networks that the sources of the
          Lustre mounts name.
      lustre_parameters:
        type: dict
        default: {}
        description: >-
          Extra settings for lctl set_param, by name, which are applied after every mount. A null value removes one of
          Railyard's settings.
