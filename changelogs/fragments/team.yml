---
major_changes:
  - Add the role ``directory``, for logins from LDAP, Active Directory or FreeIPA. Slurm accounts can follow Unix groups.
  - Add the playbook ``adopt``, which takes over a running Slurm with its key, queue and history.
minor_changes:
  - Add the role ``workspace``, with Lmod, tools, SSH between a job's nodes and a login message, and the role ``extras``, with
    Apptainer, perf and GDRCopy.
  - A new cluster gives each job its own ``/tmp`` and ``/dev/shm``, and refuses a job that can never run.
  - Accounts and QOS take GPU-hour budgets, preemption and any other setting, and NFS exports take user quotas.
  - Add ``offboarded`` to ``users_list``, and the variables ``scripts_all`` and ``scripts_controller``.
  - The playbook ``status`` shows held security updates and a kernel that waits for a reboot.
  - Preflight warns of a GPU in MIG mode.
bugfixes:
  - The playbook ``site`` no longer replaces the key and the partitions of somebody else's Slurm whose daemons are stopped.
  - The example job fails at once when ``torchrun`` is missing.
  - A node's own name for its GPU type in ``slurm_node`` reaches ``gres.conf``.
