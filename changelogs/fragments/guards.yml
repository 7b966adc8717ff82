---
release_summary: >-
  **Version 0.1.0 wrote the munge key and other secrets to the hosts' logs.** ``docs/new-version.md`` says what to
  replace, and what behaves differently.
security_fixes:
  - Modules no longer write the munge key and other secrets to the hosts' logs. Everyone who has run ``site`` of 0.1.0
    must replace the munge key.
major_changes:
  - The new playbook ``rotate_key`` replaces the munge key.
  - Backups can run on a schedule, with retention, encryption and an alert.
  - The health agents' drains have a budget.
minor_changes:
  - The health agent checks the kernel's log for faults of host memory, NVMe disks and adapters.
  - New settings and prologs are tried on the nodes, and taken back if they fail.
  - The playbook ``restore`` repairs a damaged controller without losing its jobs.
  - Preflight asks apt whether the plan can be installed, and reports ACS and the IOMMU.
  - The command ``railyard inspect`` judges every run in a file, and knows more of the driver's failures.
bugfixes:
  - A host whose package database cannot be read is refused, and no longer taken for one without packages.
  - A backup holds the jobs that were submitted or started in the seconds before it, which slurmctld had not saved yet.
  - Guards refuse when Slurm, a record or a tool cannot say that a change is safe, and name a remedy.
  - Hosts outside ``--limit`` get a new Slurm configuration, and the names of new nodes, even when the run restarts slurmctld.
  - A refused change of ``StateSaveLocation`` no longer makes slurmctld wait at boot for the new directory's mount.
  - A drain is lifted only by its owner.
  - Your keys in ``slurm_conf`` no longer silently replace Railyard's.
  - Locked users cannot submit jobs, and you cannot lock yourself out.
  - Turning off monitoring, Docker, Enroot or another feature stops it.
  - On Ubuntu, nightly updates restart nothing under a job.
  - Vendors' images keep their settings, and adapters keep their names.
