"""The scheduler interface, for Slurm."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from .. import programs
from ..slurm import commands, jobs, reservations, trial_job
from .interface import Demand, Job, NodeState, Reservation, Resource, TrialResult

PROCESSES = Path("/proc")
EPILOG_SECONDS = 15
RESTING = frozenset(("REBOOT_REQUESTED", "REBOOT_ISSUED", "POWER_DOWN", "POWERING_DOWN", "POWERED_DOWN", "POWERING_UP"))
PHASES: dict[str, Literal["waiting", "running", "ending", "failed", "over"]] = {
    "PENDING": "waiting",
    "REQUEUED": "waiting",
    "CONFIGURING": "running",
    "RUNNING": "running",
    "SUSPENDED": "running",
    "STOPPED": "running",
    "COMPLETING": "ending",
    "FAILED": "failed",
}


def state_of(node: commands.SlurmNode) -> NodeState:
    return NodeState(
        answers=node.answers,
        fenced=bool(node.states & {"DRAIN", "FAIL"}),
        down="DOWN" in node.states,
        placeholder="FUTURE" in node.states,
        idle="IDLE" in node.states,
        reason=node.reason,
        note=node.extra,
        gpus=node.gpus,
        allocated_gpus=node.allocated_gpus,
        label="+".join(sorted(node.states)),
        since=node.reason_time,
        resting=bool(node.states & RESTING),
    )


def job_of(row: jobs.Row) -> Job:
    phase = PHASES.get(row.state, "over")
    return Job(row.id, row.user, phase, row.nodes, row.gpus, row.restarts, row.may_requeue, row.started, row.ended)


class SlurmScheduler:
    def __init__(self, timeout: float = commands.ANSWER_SECONDS) -> None:
        self._timeout = timeout

    def node(self, name: str) -> NodeState | None:
        found = commands.node_states(name, self._timeout).get(name)
        return state_of(found) if found else None

    def nodes(self) -> dict[str, NodeState]:
        return {name: state_of(node) for name, node in commands.node_states(timeout=self._timeout).items()}

    def jobs_on(self, name: str) -> list[str]:
        return commands.queue("%i", f"--nodelist={name}", timeout=self._timeout)

    def jobs(self, node: str | None = None) -> list[Job]:
        return [job_of(row) for row in jobs.on_node(node, self._timeout)]

    def job(self, job: str) -> Job | None:
        row = jobs.find(job, self._timeout)
        return job_of(row) if row else None

    def gpus_held(self, job: str, node: str) -> set[int]:
        return jobs.gpu_numbers(job, node, self._timeout)

    def reservations(self) -> list[Reservation]:
        return [
            Reservation(each.name, each.start, each.end, each.nodes, "MAINT" in each.flags)
            for each in reservations.read(self._timeout)
        ]

    def busy_nodes(self, among: Collection[str] | None = None) -> set[str]:
        return commands.busy_nodes(among, self._timeout)

    def job_counts(self) -> Counter[str]:
        return Counter(state.lower() for state in commands.queue("%T", timeout=self._timeout))

    def demands(self) -> list[Demand]:
        return [Demand(*row) for row in jobs.demands(self._timeout)]

    def local_work(self, disturbed: Collection[Resource]) -> list[str]:
        """Any job may use any resource. This also finds a job that the controller has forgotten."""
        return [f"Slurm job {job} runs here" for job in local_jobs()]

    def fence(self, names: Sequence[str], reason: str) -> None:
        commands.update_nodes(names, "State=DRAIN", f"Reason={reason}", timeout=self._timeout)

    def release(self, names: Sequence[str]) -> None:
        commands.lift_drains(names, "RESUME", self._timeout)

    def cancel_fence(self, names: Sequence[str]) -> None:
        commands.lift_drains(names, "UNDRAIN", self._timeout)

    def give_up(self, name: str, reason: str) -> None:
        # Without the drain, Slurm would return the node to service as soon as it registers.
        self.fence([name], reason)
        commands.update_nodes([name], "State=DOWN", f"Reason={reason}", timeout=self._timeout)

    def vacate(self, names: Collection[str]) -> None:
        """Every job of Slurm's ends by itself."""

    def set_note(self, name: str, note: str) -> None:
        commands.update_nodes([name], f"Extra={note}", timeout=self._timeout)

    def move_job(self, job: str) -> None:
        """Slurm refuses a job that srun or salloc started, and one submitted with --no-requeue."""
        commands.ask(["scontrol", "requeue", job], self._timeout)

    def put_first(self, job: str) -> None:
        jobs.put_first(job, self._timeout)

    def tell_owner(self, job: str, text: str) -> None:
        jobs.tell_owner(job, text, self._timeout)

    def run_test_job(self, candidates: Sequence[str], seconds: int) -> TrialResult:
        nodes = commands.node_states(timeout=self._timeout)
        trial = trial_job.choose(nodes, candidates) or trial_job.choose_beside_jobs(nodes, candidates)
        if trial is None:
            return TrialResult("not run", "no idle node")
        verdict, reason = trial_job.judge(trial, programs.run(trial_job.command(trial, seconds), seconds))
        # The epilogs are part of the test.
        programs.wait_for(lambda: not commands.is_completing(trial.nodes), EPILOG_SECONDS, pause=0.2)
        return TrialResult(verdict, reason, trial.nodes)


def local_jobs() -> list[str]:
    """The ids of the jobs that have a step on this host. Each step has a process named like `slurmstepd: [41.0]`."""
    jobs = set()
    for cmdline in PROCESSES.glob("[0-9]*/cmdline"):
        try:
            # Reading the command line of a process that hangs in the kernel can hang too.
            if not cmdline.with_name("comm").read_bytes().startswith(b"slurmstepd"):
                continue
            step = re.match(rb"slurmstepd: \[(\d*)", cmdline.read_bytes())
        except OSError:
            continue  # The process has ended.
        if step:
            jobs.add(step[1].decode())
    return sorted(jobs)


def may_start_jobs_here() -> bool:
    """False only when systemd says that slurmd is not running (status 3) or not installed (status 4)."""
    return programs.run(["systemctl", "is-active", "--quiet", "slurmd"]).status not in (3, 4)


def is_login_node_or_controller() -> bool:
    return programs.run(["systemctl", "is-active", "--quiet", "sackd", "slurmctld"]).status == 0
