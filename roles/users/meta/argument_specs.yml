---
argument_specs:
  main:
    short_description: Local users with SSH keys, and the same ids on every host.
    options:
      users_enabled:
        type: bool
        description: Set it to false where a directory service provides the users.
      users_list:
        type: list
        elements: dict
        description: The users. One who is taken off the list loses sudo, but keeps the account and its keys.
        options:
          name: {type: str, required: true, description: The login name.}
          uid: {type: int, description: "By default the one on the controller, else the first free from 20000."}
          gid: {type: int, description: The primary group. By default one of the user's own.}
          shell: {type: str, description: A new user gets /bin/bash by default.}
          ssh_keys: {type: list, elements: str, description: Public keys. Those that the user adds are kept.}
          admin: {type: bool, default: false, description: "Grants sudo without a password, and so SSH to every node."}
          locked: {type: bool, default: false, description: Refuses new logins and new jobs. The home and submitted jobs stay.}
      users_groups:
        type: list
        elements: dict
        description: Further groups.
        options:
          name: {type: str, required: true, description: The group's name.}
          gid: {type: int, description: "By default the one on the controller, else the first free from 20000."}
          members: {type: list, elements: str, description: Names from users_list.}
