---
# The default lab's job tests, on the Slurm of Debian unstable.
ansible:
  env:
    RAILYARD_LAB_IMAGE: debian-unstable
verifier:
  additional_files_or_dirs: [../../training_cluster/tests/test_1_jobs.py]
scenario:
  name: newest_slurm
