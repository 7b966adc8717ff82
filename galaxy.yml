---
namespace: railyard
name: gpu
version: 0.1.0
readme: README.md
authors: [The Railyard maintainers]
description: Turns GPU servers into a Slurm cluster that is ready for training.
license: [Apache-2.0]
tags: [infrastructure, linux, slurm, gpu, hpc]
build_ignore:
  - .*
  - "*.egg-info"
  - benchmarks
  - collections
  - molecule
  - src
  - tests/providers
  - tests/unit
  - tools
  - conftest.py
  - Makefile
  - MANIFEST.in
  - build
  - backups
  - reports
  - pyproject.toml
  - setup.py
  - requirements.lock
