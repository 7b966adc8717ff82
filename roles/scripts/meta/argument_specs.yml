---
argument_specs:
  main:
    short_description: Your own scripts. Each list runs in its order, and stops at the first failure.
    options:
      scripts_login:
        type: list
        elements: dict
        description: Run as root on each login node, once for each content.
        options: &script
          name: {type: str, required: true, description: "Letters, digits, dots and hyphens."}
          src: {type: str, description: "A file of up to 1 MiB, beside the inventory or the playbook. Not templated."}
          content: {type: str, description: "The script itself, in place of src."}
          secret: {type: bool, default: false, description: Keeps its text and output out of logs and diffs.}
          timeout: {type: int, default: 1800, description: Seconds. Only for scripts that run once.}
      scripts_compute:
        type: list
        elements: dict
        description: Run as root on each compute node, once for each content. A new node takes no job before that.
        options: *script
      scripts_prolog:
        type: list
        elements: dict
        description: Run as root on each node before a job. A failure drains the node, once a job has passed it there.
        options: *script
      scripts_epilog:
        type: list
        elements: dict
        description: Run as root on each node after a job. A failure drains the node, once a job has passed it there.
        options: *script
      scripts_controller_prolog:
        type: list
        elements: dict
        description: Run as slurm on the controller before a job. A failure requeues or cancels the job.
        options: *script
      scripts_controller_epilog:
        type: list
        elements: dict
        description: Run as slurm on the controller after a job.
        options: *script
