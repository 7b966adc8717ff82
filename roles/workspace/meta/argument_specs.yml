---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Give researchers their tools, modules, SSH to their jobs' nodes, and a login message
    options:
      workspace_enabled:
        type: bool
        default: true
        description: >-
          Whether login and compute nodes get git, nano, tmux, Python's venv, Lmod with modules for CUDA, NCCL and MPI,
          and the login message. When false, Railyard's files go and the packages stay.
      workspace_ssh:
        type: bool
        default: true
        description: >-
          Whether compute nodes let a user in from a login or compute node without a key of the user's. The rule of
          slurm_restrict_ssh still holds.
      workspace_site_modules:
        type: str
        description: >-
          The shared directory of the site's own modules. If unset, it is modulefiles on the first shared writable
          mount, and on /home only if there is no other.
      workspace_message:
        type: str
        description: Text to add to the login message, such as whom to ask for help.
