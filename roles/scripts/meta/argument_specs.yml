---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install and run your own scripts
    description: >-
      Runs your setup scripts once on each host, and installs your prologs and epilogs for Slurm. The scripts of each
      list run in order, and stop at the first that fails.
    options:
      scripts_login:
        type: list
        elements: dict
        default: []
        description: Scripts that run once as root on each login node, and again when their content changes.
        options: &script
          name:
            type: str
            required: true
            description: A name for the script that is unique in its list, made of letters, digits, dots and hyphens.
          src:
            type: str
            description: >-
              The path of a script file of up to 1 MiB, starting at the inventory's folder or else at the playbook's; it
              is not templated. Give either src or content.
          content:
            type: str
            description: >-
              The text of the script, beginning with a line such as #!/bin/bash. Give either content or src.
          secret:
            type: bool
            default: false
            description: Whether to keep the script's text and output out of Ansible's logs and diffs.
          timeout:
            type: int
            default: 1800
            description: >-
              How long the script may run, in seconds. This does not apply to prologs and epilogs.
      scripts_all:
        type: list
        elements: dict
        default: []
        description: Scripts that run once as root on every host, before the others, and again when their content changes.
        options: *script
      scripts_controller:
        type: list
        elements: dict
        default: []
        description: Scripts that run once as root on each controller, and again when their content changes.
        options: *script
      scripts_compute:
        type: list
        elements: dict
        default: []
        description: >-
          Scripts that run once as root on each compute node, and again when their content changes. A new node takes no
          job until they have succeeded.
        options: *script
      scripts_prolog:
        type: list
        elements: dict
        default: []
        description: >-
          Scripts that run as root on each of a job's nodes before the job starts. A failure drains the node, except
          that the previous scripts stand in for changed ones that no job has passed there yet.
        options: *script
      scripts_epilog:
        type: list
        elements: dict
        default: []
        description: >-
          Scripts that run as root on each of a job's nodes after the job ends. A failure drains the node, except that
          the previous scripts stand in for changed ones that no job has passed there yet.
        options: *script
      scripts_controller_prolog:
        type: list
        elements: dict
        default: []
        description: >-
          Scripts that run as the user slurm on the controller before each job starts. A failure requeues or cancels the
          job.
        options: *script
      scripts_controller_epilog:
        type: list
        elements: dict
        default: []
        description: Scripts that run as the user slurm on the controller after each job ends.
        options: *script
