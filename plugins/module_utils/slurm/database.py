"""Slurm's accounting database, and the jobs that depend on its entries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..errors import Refusal
from . import accounting, commands, retirement

CANCEL_BATCH = 500


class QueuedJob(NamedTuple):
    id: str
    is_waiting: bool
    use: retirement.JobUse


class Session:
    """The database, and the commands that change it. In check mode their effect is predicted."""

    def __init__(self, cluster: str, note: Callable[[str], None], check_mode: bool = False) -> None:
        self.cluster, self._note, self.check_mode = cluster, note, check_mode
        self.now = self._read()

    def run(self, batch: list[list[str]]) -> None:
        for command in batch:
            if not self.check_mode:
                _change(command)
            self._note(f"sacctmgr {' '.join(command)}")
        if batch:
            self.now = retirement.foreseen(self.now, batch) if self.check_mode else self._read()

    def is_shared(self) -> bool:
        return len(show(("Cluster",), "clusters")) > 1

    def jobs(self) -> list[QueuedJob]:
        """A job's owner is read from its association, because squeue cannot name a user whom the directory has lost."""
        owners = {row["ID"]: row["User"] for row in self.now.associations}
        columns = "--Format=JobID:|,State:|,AssocID:|,UserName:|,QOS:|,Account:"
        rows = (row.split("|", 5) for row in commands.ask(["squeue", "--all", "--noheader", columns]).splitlines())
        return [
            QueuedJob(job, state == "PENDING", retirement.JobUse(owners.get(association) or user, account, qos))
            for job, state, association, user, qos, account in (row for row in rows if len(row) == 6)
        ]

    def cancel_waiting(self, jobs: Sequence[QueuedJob]) -> None:
        """Spares a job that has started meanwhile, and the running tasks of an array."""
        for start in range(0, 0 if self.check_mode else len(jobs), CANCEL_BATCH):
            commands.ask(["scancel", "--quiet", "--state=PENDING", *(job.id for job in jobs[start:][:CANCEL_BATCH])])
        for job in jobs:
            self._note(f"cancel the queued job {job.id} of {job.use.user}")

    def _read(self) -> accounting.Database:
        association_fields = (*accounting.ASSOCIATION_FIELDS, "GrpSubmitJobs", "ID", "Comment")
        return accounting.Database(
            qos=show((*accounting.QOS_FIELDS, "GrpSubmitJobs"), "qos"),
            associations=show(association_fields, "associations", f"Cluster={self.cluster}"),
            users=show(accounting.USER_FIELDS, "users"),
        )


def show(fields: tuple[str, ...], *what: str) -> list[accounting.Row]:
    argv = ["sacctmgr", "--noheader", "--parsable2", "show", *what, f"format={','.join(fields)}"]
    return accounting.parse_rows(commands.ask(argv), fields)


def _change(command: list[str]) -> None:
    try:
        commands.ask(["sacctmgr", "--immediate", *command])
    except Refusal as error:
        if not str(error).endswith("Nothing modified"):
            raise
