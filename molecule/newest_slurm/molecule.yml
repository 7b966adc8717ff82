---
# The default lab's job tests, on the Slurm of Debian unstable. The hosts stay Debian 13: newer systemd needs cgroup v2.
verifier:
  additional_files_or_dirs: [../../training_cluster/tests/test_1_jobs.py]
  # Debian builds 26.05.5 without PMIx.
  options: {k: not pmix}
scenario:
  name: newest_slurm
