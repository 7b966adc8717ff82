"""A /tmp and a /dev/shm for each job, through Slurm's own plugin."""

from __future__ import annotations

from . import syntax

FILE = "job_container.conf"
# From 25.11 Slurm calls these NamespaceType and namespace/tmpfs. It still reads the old names.
KEY, PLUGIN = "JobContainerType", "job_container/tmpfs"
# By default PMIx shares a step's data through a file in the node's own /tmp, which the job cannot see.
SLURMD_ENVIRONMENT = {"PMIX_MCA_gds": "hash"}


def lines(directory: str) -> list[str]:
    # In a directory of its own, because slurmd deletes whatever is named like a job there.
    base = f"{directory.rstrip('/')}/job-tmp"
    # With Shared, a running job sees a mount that appears later, such as an automounted home.
    return syntax.lines({"AutoBasePath": "true", "BasePath": base, "Shared": "true"})
