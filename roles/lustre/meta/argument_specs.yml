---
argument_specs:
  main:
    short_description: The Lustre client, on hosts that mount Lustre.
    options:
      lustre_modules:
        type: str
        choices: [dkms, prebuilt, existing]
        description: Built on each host, installed for each kernel, or already in the image.
      lustre_repository:
        type: dict
        description: An apt repository with the client. Without it, the host's own must have it.
        options:
          url: {type: str, required: true, description: Its address.}
          suite: {type: str, default: ./, description: "Its suite, or ./ for a flat repository."}
          components: {type: list, elements: str, description: Its components. A flat repository has none.}
          key: {type: str, required: true, description: "Its signing key, ASCII-armoured."}
      lustre_networks:
        type: str
        description: LNet's networks, such as o2ib0(ib0). Without it, those that the mounts' sources name.
      lustre_parameters:
        type: dict
        description: Settings for lctl set_param, applied after every mount. A null removes one of Railyard's.
