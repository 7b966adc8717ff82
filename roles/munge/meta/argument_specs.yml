---
argument_specs:
  variables:
    short_description: Install munge and the cluster's key
    description: >-
      Gives each Slurm host the key with which Slurm's daemons and commands authenticate each other. The first
      controller keeps that key.
    options:
      munge_key:
        type: str
        no_log: true
        description: >-
          Your own munge key, as 32 to 1024 bytes in base64; only a cluster's first run and the playbook rotate_key use
          it. If unset, the controller generates a random key.
