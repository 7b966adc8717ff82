---
major_changes:
  - Build Kubernetes for GPU pods, beside Slurm or without it, from the groups ``kubernetes_control_plane`` and
    ``kubernetes_nodes``. Health, repair, monitoring, upgrades, backups and the firewall cover its nodes.
minor_changes:
  - Add the roles ``kueue`` and ``slinky``. Slinky is experimental.
  - The backup of a cluster without Slurm has format 2. Every other backup keeps format 1.
  - Add ``--kubernetes``, ``--kubernetes-version`` and ``--control-plane-hosts`` to ``railyard lab up``.
