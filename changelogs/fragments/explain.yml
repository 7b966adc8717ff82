---
major_changes:
  - The command ``railyard-job`` tells a user why a job ended, waits or hangs, and ``railyard-usage`` adds up GPU hours.
minor_changes:
  - Add the playbook ``report`` and the command ``railyard report``, which show where a period's GPU time went.
  - Add the playbook ``support``, which gathers a node's evidence for its vendor.
  - The acceptance report has serial numbers, slots, and firmware and driver versions.
  - Add the metrics ``slurm_account_jobs`` and ``slurm_account_gpus``, by account and partition.
