---
argument_specs:
  main:
    short_description: Fetches what containers need, and installs NVIDIA's container toolkit.
    options:
      container_toolkit_enabled:
        type: bool
        description: Install it on GPU nodes. Without it, containers see no GPU.
      container_toolkit_url:
        type: str
        description: Its repository, or a mirror. Nodes that have NVIDIA's CUDA repository take it from there.
      container_toolkit_key_sha256:
        type: str
        description: The checksum of that repository's key.
