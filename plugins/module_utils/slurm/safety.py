"""Which configuration changes would cost jobs."""

from __future__ import annotations

from .commands import Job
from .syntax import first_values

# Slurm loses its jobs, or its hold on them, when one of these changes.
RESTART_KEYS = (
    *("AuthType", "CredType", "SlurmUser", "SlurmctldPort", "SlurmdPort"),
    *("StateSaveLocation", "SlurmdSpoolDir", "SelectType", "SwitchType", "ProctrackType"),
)


def changed_restart_keys(before: str, after: str) -> list[str]:
    return [key for key in RESTART_KEYS if first_values(before, key) != first_values(after, key)]


def threats_to_jobs(before: str, after: str, jobs: list[Job]) -> list[str]:
    used = {partition for job in jobs for partition in job.partitions}
    # Every partition in use counts, not only those in `before`: one made with scontrol is lost as well.
    lost = used - set(first_values(after, "PartitionName"))
    threats = [f"partition {name} still has jobs, and would be removed" for name in sorted(lost)]
    if jobs:
        threats += [f"{key} cannot change while there are jobs" for key in changed_restart_keys(before, after)]
    return threats
