---
ancestor: null
releases:
  0.1.0:
    changes:
      major_changes:
        - The playbooks ``site`` and ``preflight`` cover names, time, users, the GPU stack with its topology, Slurm with
          accounting and standby controllers, containers, storage, the health agent, monitoring and a firewall.
        - The playbooks ``provision`` and ``destroy`` come with inventories for MAAS, Together, Google Cloud, E2E TIR,
          AWS, Azure and xCAT.
        - The playbooks ``accept``, ``status``, ``upgrade``, ``remove_nodes``, ``backup`` and ``restore`` look after a
          running cluster.
        - The command ``railyard`` has ``init``, ``run``, ``inspect`` and ``lab``.
        - The controller's records, backups, acceptance reports, and a node's health history, driver record and upgrade
          record all have format 1.
      release_summary: The first release.
    release_date: "2026-12-25"
