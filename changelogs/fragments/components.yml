---
major_changes:
  - >-
    The roles ``nvidia``, ``cuda``, ``nccl``, ``rdma``, ``enroot``, ``docker``, ``lustre``, ``weka``, ``scratch`` and
    ``storage`` work in any playbook, on hosts that are in no cluster.
  - The playbook ``image`` prepares one host to be copied as the image of GPU nodes.
minor_changes:
  - The module ``ensure`` takes ``show_diff`` for each file.
  - >-
    ``railyard_roles_first``, ``railyard_roles_before_users``, ``railyard_roles_before_slurm`` and ``railyard_roles_last``
    run your own roles inside ``site.yml``.
  - An unchanged ``site.yml`` runs fewer tasks, and many tasks have plainer names.
bugfixes:
  - >-
    ensure - no longer reports ``ok`` for something that a task of yours has changed since discovery. Its shortcut is taken
    only in Railyard's own playbooks, and ``preflight_shortcut`` turns it off there.
  - discover - no longer runs the ``unless`` commands of tasks that are not in use.
