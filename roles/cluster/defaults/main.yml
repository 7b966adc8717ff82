---
railyard_roles_first: []  # noqa: var-naming[no-role-prefix]
railyard_roles_before_users: []  # noqa: var-naming[no-role-prefix]
railyard_roles_before_slurm: []  # noqa: var-naming[no-role-prefix]
railyard_roles_last: []  # noqa: var-naming[no-role-prefix]
