"""Tries a new configuration on the nodes, for the faults that only slurmd or a job's start would show."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .. import programs
from ..errors import Refusal, some_of
from . import commands, trial_job
from .commands import SlurmNode

# Keeps users' jobs from starting during the trial. It ends by itself if the trial is cut off.
RESERVATION = "railyard-trial"
RESERVATION_MINUTES = 10
MAX_SAMPLE = 8
RELOAD_SECONDS = 15
# A slurmd whose successor waits for a missing device file answers nobody meanwhile.
STUCK_SECONDS = 60
JOB_SECONDS = 120
# These follow from the nodes' records, and change with every node that is added.
LAYOUT = re.compile(r"^(NodeName|PartitionName|DefMemPerCPU|AccountingStorageTRES)=.*\n", re.MULTILINE)


def is_needed(before: dict[str, str], after: dict[str, str]) -> bool:
    def settings(files: dict[str, str]) -> list[str]:
        return [LAYOUT.sub("", files.get(name, "")) for name in ("slurm.conf", "cgroup.conf", "plugstack.conf")]

    return settings(before) != settings(after)


def choose_sample(states: dict[str, SlurmNode], leaving: set[str]) -> list[str]:
    """The nodes to try it on. They are spread over the cluster, so that each kind is likely to be among them."""
    names = [name for name, state in states.items() if state.answers and "DOWN" not in state.states]
    names = [name for name in names if name not in leaving]
    # A drained node may have lost a GPU, and its slurmd then starts on no configuration.
    names = [name for name in names if states[name].takes_jobs] or names
    stride = max(1, math.ceil(len(names) / MAX_SAMPLE))
    return names[::stride]


class NodeTrial:
    def __init__(self, staying: set[str]) -> None:
        self._states = commands.node_states()
        started = {name: _slurmd_start(name) for name in choose_sample(self._states, set(self._states) - staying)}
        self._started = {name: start for name, start in started.items() if start}
        self._not_restarted: list[str] = []

    @contextmanager
    def holding_jobs_back(self) -> Iterator[None]:
        if not self._started:
            yield
            return
        end_reservation()
        when = ["StartTime=now", f"Duration={RESERVATION_MINUTES}"]
        what = ["Users=root", "Nodes=ALL", "Flags=IGNORE_JOBS,OVERLAP"]
        commands.ask(["scontrol", "create", "reservation", f"ReservationName={RESERVATION}", *when, *what])
        try:
            yield
        finally:
            end_reservation()

    def check_daemons(self) -> None:
        """Refuses if a slurmd has not restarted. One that rejects a configuration silently keeps its old process."""
        self._not_restarted = self.await_daemons()
        if failed := some_of(self._not_restarted):
            raise Refusal(f"slurmd on {failed} cannot start with it. See `journalctl -u slurmd` there.")

    def leave_out_broken_nodes(self) -> bool:
        """Call it once the previous configuration is back. True if the trial failed only on nodes that refuse that too.

        Those then leave the trial. A slurmd that has died may have been killed by the new configuration, so it stays.
        """
        failed, stuck = set(self._not_restarted), set(self.await_daemons())
        if not failed or failed != stuck or failed == self._started.keys():
            return False
        if not programs.wait_for(lambda: all(_slurmd_start(n) == self._started[n] for n in failed), STUCK_SECONDS):
            return False
        self._started = {name: start for name, start in self._started.items() if name not in failed}
        self._not_restarted = []
        return True

    def await_daemons(self) -> list[str]:
        """Returns the nodes whose slurmd has not started anew since the last look."""
        waiting = dict(self._started)

        def all_are_new() -> bool:
            for name, before in list(waiting.items()):
                if (now := _slurmd_start(name)) and now != before:
                    self._started[name] = now
                    del waiting[name]
            return not waiting

        programs.wait_for(all_are_new, RELOAD_SECONDS + len(self._states) / 50)
        return list(waiting)

    def job_failure(self) -> str | None:
        """Runs one small job if there is room, and returns why it failed, or None. A node that it drains is resumed."""
        names = [name for name in self._started if self._states[name].takes_jobs]
        programs.wait_for(lambda: all(state.answers for state in self._now(names).values()), RELOAD_SECONDS)
        trial = trial_job.choose_beside_jobs(self._now(names), names)
        if trial is None:
            return None
        command = trial_job.command(trial, JOB_SECONDS, [f"--reservation={RESERVATION}"])
        verdict, reason = trial_job.judge(trial, programs.run(command, JOB_SECONDS))
        # A failed epilog shows only when the job has been cleaned up.
        programs.wait_for(lambda: not commands.is_completing(trial.nodes), RELOAD_SECONDS, pause=0.2)
        drained = {name: state.reason for name, state in self._now(trial.nodes).items() if _job_drained(state)}
        commands.lift_drains(list(drained), "RESUME")
        if drained:
            return f"A test job drained {some_of(list(drained))}: {next(iter(drained.values()))}"
        return f"A test job failed {reason}" if verdict == "failed" else None

    @staticmethod
    def _now(names: list[str]) -> dict[str, SlurmNode]:
        return {name: state for name, state in commands.node_states().items() if name in names}


def end_reservation() -> None:
    def is_gone() -> bool:
        with suppress(Refusal):
            commands.ask(["scontrol", "delete", f"ReservationName={RESERVATION}"])
        return programs.run(["scontrol", "show", "reservation", RESERVATION], env=commands.environment()).status != 0

    # Slurm keeps it for as long as the test job is being cleaned up.
    programs.wait_for(is_gone, RELOAD_SECONDS)


def _job_drained(state: SlurmNode) -> bool:
    return "DRAIN" in state.states and re.match(r"(Job )?(prolog|epilog)", state.reason, re.IGNORECASE) is not None


def _slurmd_start(name: str) -> str | None:
    """The boot time and process id of a node's slurmd. It asks slurmd itself, since the controller's view lags."""
    shown = programs.run(["scontrol", "show", "slurmd"], 3, commands.environment() | {"SLURMD_NODENAME": name})
    return " ".join(re.findall(r"^(?:Boot time|Slurmd PID) *= (\S+)", shown.stdout, re.MULTILINE)) or None
