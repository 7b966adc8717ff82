---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Apply every role of site.yml, in order
    description:
      - Its tasks/main.yml is that order. Your own roles run at four points of it, under the tag own_roles.
      - Give each by its name or path, and set the lists by group or by host like any other variable.
    options:
      railyard_roles_first:
        type: list
        elements: str
        default: []
        description: Your own roles that run before all of Railyard's, once the plan is made.
      railyard_roles_before_users:
        type: list
        elements: str
        default: []
        description: Your own roles that run once the drivers and mounts are there, and before the users are created.
      railyard_roles_before_slurm:
        type: list
        elements: str
        default: []
        description: Your own roles that run once the users are there, and before Slurm is set up.
      railyard_roles_last:
        type: list
        elements: str
        default: []
        description: Your own roles that run after all of Railyard's, and before the cluster is verified.
