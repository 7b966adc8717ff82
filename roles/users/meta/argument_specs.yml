---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Create local users and groups
    description: >-
      Creates the listed users with their SSH keys and sudo rights, and gives them the same ids on every host. It never
      deletes an account or a home directory.
    options:
      users_enabled:
        type: bool
        default: true
        description: Whether Railyard manages users and groups. Set it to false where a directory service provides them.
      users_list:
        type: list
        elements: dict
        default: []
        description: >-
          The cluster's users. A user whom you take off the list loses sudo, but keeps the account and its SSH keys.
        options:
          name:
            type: str
            required: true
            description: The user's login name.
          uid:
            type: int
            description: >-
              The user's numeric id. If unset, it is the id that the user has on the first controller, or else the first
              free one from 20000.
          gid:
            type: int
            description: >-
              The numeric id of the user's primary group. If unset, a new user gets a group of their own whose id is
              their uid.
          shell:
            type: str
            description: >-
              The path of the user's login shell. If unset, a new user gets /bin/bash and an existing user keeps their
              shell.
          ssh_keys:
            type: list
            elements: str
            description: >-
              The user's public SSH keys, each as the text of its .pub file. Keys that the user adds to authorized_keys
              are kept.
          admin:
            type: bool
            default: false
            description: >-
              Whether the user may use sudo without a password, which also lets them log in to every compute node.
          locked:
            type: bool
            default: false
            description: >-
              Whether to refuse the user's new logins and new jobs. Their home directory and the jobs that they have
              submitted stay.
          offboarded:
            type: bool
            default: false
            description: >-
              Whether to lock the user and also cancel their queued jobs. Running jobs go on to their end, and files stay.
      users_groups:
        type: list
        elements: dict
        default: []
        description: Extra Unix groups to create, with the same ids on every host.
        options:
          name:
            type: str
            required: true
            description: The name of the group.
          gid:
            type: int
            description: >-
              The group's numeric id. If unset, it is the id that the group has on the first controller, or else the
              first free one from 20000.
          members:
            type: list
            elements: str
            description: The login names of the group's members, who must all be in users_list.
