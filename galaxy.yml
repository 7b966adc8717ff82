---
namespace: railyard
name: gpu
version: 0.1.0
readme: README.md
authors: [The Railyard maintainers]
description: Turns GPU servers into a Slurm or Kubernetes cluster that is ready for training.
license: [Apache-2.0]
tags: [infrastructure, linux, slurm, kubernetes, gpu, hpc]
# Galaxy requires a repository, and the project has no public address yet. example.org is reserved for examples, so
# these four are placeholders. Replace them before publishing.
repository: https://example.org/railyard/gpu
homepage: https://example.org/railyard/gpu
documentation: https://example.org/railyard/gpu/docs
issues: https://example.org/railyard/gpu/issues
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
  - dist
  - context
  - "*.tar.gz"
  - backups
  - reports
  - pyproject.toml
  - setup.py
  - requirements.lock
