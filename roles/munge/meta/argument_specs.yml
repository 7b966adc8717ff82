---
argument_specs:
  main:
    short_description: The key with which Slurm's daemons and commands trust one another.
    options:
      munge_key:
        type: str
        no_log: true
        description: 32 to 1024 bytes in base64, for the first run or rotate_key. Without it the controller makes a random key.
