"""The acceptance test's Slurm job: it holds the idle nodes for the length of the test, and runs steps on them."""

from __future__ import annotations

import os
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from .. import programs
from ..errors import Refusal
from ..scheduler import drains
from ..slurm import commands, reservations
from ..slurm.commands import SlurmNode
from ..slurm.reservations import SlurmReservation

# These say nothing against a test, once the reservations have been looked at.
HARMLESS_STATES = frozenset(("CLOUD", "DYNAMIC_NORM", "RESERVED", "MAINTENANCE"))


class Choice(NamedTuple):
    partition: str
    gpus: int
    nodes: list[str]
    # The reason for each GPU node that is left out.
    left_out: dict[str, str]
    # Those of `nodes` that are drained, with their reasons.
    drained: dict[str, str]


class ClusterView(NamedTuple):
    name: str
    nodes: dict[str, SlurmNode]
    addresses: dict[str, str]
    # The nodes below each leaf switch, or in each block.
    leaves: dict[str, list[str]]
    reservations: list[SlurmReservation]


def read_cluster() -> ClusterView:
    nodes = commands.ask(["scontrol", "--all", "show", "nodes"])
    config = commands.ask(["scontrol", "show", "config"])
    # This fails on a cluster without a topology, which is no error.
    topology = programs.run(["scontrol", "show", "topology"], env=commands.environment()).stdout
    leaves = re.findall(r"^(?:SwitchName=(\S+) Level=0|BlockName=(\S+)) .*?Nodes=(\S+)", topology, re.MULTILINE)
    return ClusterView(
        name="".join(re.findall(r"^ClusterName *= (\S+)", config, re.MULTILINE)),
        nodes=commands.parse_nodes(nodes),
        addresses=dict(re.findall(r"^NodeName=(\S+)(?:(?!^NodeName=).)*?\bNodeAddr=(\S+)", nodes, re.M | re.S)),
        leaves={switch or block: commands.host_names(members) for switch, block, members in leaves},
        reservations=reservations.read(),
    )


def named_nodes(listed: str | None) -> list[str]:
    return commands.host_names(listed) if listed else []


def kept_by_reservations(cluster: ClusterView, own: str | None, now: float, minutes: int) -> dict[str, str]:
    """The nodes that a job of this length cannot get now, with the reason. `own` names a reservation to run in."""
    if own:
        found = next((each for each in cluster.reservations if each.name == own and each.start <= now), None)
        if found is None:
            raise Refusal(f"Slurm has no reservation {own} that has begun. Correct accept_reservation.")
        if (left := int(found.end - now) // 60) < minutes:
            raise Refusal(f"The reservation {own} ends in {left} minutes, before the test would. Lower accept_minutes.")
        return dict.fromkeys(cluster.nodes.keys() - found.nodes, f"it is not in the reservation {own}")
    kept: dict[str, str] = {}
    for each in cluster.reservations:
        if each.start <= now < each.end:
            kept |= dict.fromkeys(each.nodes, f"it is in the reservation {each.name}: set accept_reservation")
        elif now < each.start < now + 60 * (minutes + 1):
            cause = f"the reservation {each.name} begins in {int(each.start - now) // 60} minutes"
            kept |= dict.fromkeys(each.nodes, f"{cause}: set accept_minutes below that")
    return kept


def may_be_tested_drained(state: SlurmNode) -> bool:
    """Railyard's other drains are for a node that is being changed or watched, and their owners would interfere."""
    return not state.reason.startswith("railyard ") or state.reason.startswith(drains.ACCEPT)


def choose(
    states: Mapping[str, SlurmNode],
    wanted: Sequence[str],
    partition: str | None,
    reserved: Mapping[str, str] | None = None,
    with_drained: bool = False,
) -> Choice:
    """The largest set of idle nodes that share a partition and a count of GPUs."""

    def obstacle(name: str, state: SlurmNode) -> str:
        flags = state.states - HARMLESS_STATES
        if state.states & {"RESERVED", "MAINTENANCE"}:
            flags -= {"PLANNED"}  # For a job that waits until the reservation ends.
        if reserved and name in reserved:
            return reserved[name]
        if flags == {"IDLE", "DRAIN"} and may_be_tested_drained(state):
            return "" if with_drained else f"{state.reason} (accept_drained tests it all the same)"
        if flags == {"IDLE", "PLANNED"}:
            return "Slurm keeps it for a waiting job"
        if flags == {"IDLE"}:
            return "" if state.gpus else "it has no GPU"
        return state.reason or f"it is {'+'.join(sorted(state.states)).lower()}"

    if strangers := sorted(set(wanted) - states.keys()):
        raise Refusal(f"Slurm has no node {', '.join(strangers)}. Correct accept_nodes.")
    if partition and not any(partition in state.partitions for state in states.values()):
        raise Refusal(f"Slurm has no node in the partition {partition}. Correct accept_partition.")
    asked = {name: state for name, state in states.items() if (name in wanted if wanted else state.gpus)}
    asked = {name: state for name, state in asked.items() if partition in (None, *state.partitions)}
    idle = {name: state for name, state in asked.items() if state.gpus and not obstacle(name, state)}
    kinds = Counter(
        (each, state.gpus) for state in idle.values() for each in state.partitions if partition in (None, each)
    )
    chosen, gpus = max(kinds, key=lambda kind: (kinds[kind], kind[1]), default=("", 0))
    nodes = [name for name, state in idle.items() if chosen in state.partitions and state.gpus == gpus]
    left_out = {
        name: obstacle(name, state) or "it is unlike the others: test it with accept_nodes"
        for name, state in asked.items()
        if name not in nodes
    }
    drained = {name: states[name].reason for name in nodes if "DRAIN" in states[name].states}
    return Choice(chosen, gpus, nodes, left_out, drained)


class Allocation(NamedTuple):
    job: str
    gpus: int
    seconds: int

    def run(self, nodes: Sequence[str], argv: Sequence[str], tasks: int = 1, mpi: str = "none") -> programs.Outcome:
        """Runs `argv` as a step of the job, with `tasks` tasks on each node."""
        step = [f"--jobid={self.job}", f"--nodelist={','.join(nodes)}", f"--nodes={len(nodes)}"]
        step += [f"--ntasks={tasks * len(nodes)}", f"--ntasks-per-node={tasks}", f"--mpi={mpi}"]
        options = ["--overlap", "--whole", "--cpu-bind=none", "--kill-on-bad-exit=1", "--chdir=/"]
        return programs.run(["srun", *step, *options, *argv], self.seconds, commands.environment())

    def script(self, nodes: Sequence[str], text: str, *words: str) -> programs.Outcome:
        return self.run(nodes, ["/bin/sh", "-c", text, "sh", *words])


@contextmanager
def allocated(
    choice: Choice, account: str | None, reservation: str | None, minutes: int, step_seconds: int
) -> Iterator[Allocation]:
    """Holds the chosen nodes while the block runs. It never waits in the queue ahead of a user's job."""
    options = ["--no-shell", "--exclusive", "--mem=0", "--immediate=60", "--job-name=railyard-accept"]
    options += [f"--partition={choice.partition}", f"--gpus-per-node={choice.gpus}", f"--time={minutes}"]
    options += [f"--nodelist={','.join(choice.nodes)}", f"--nodes={len(choice.nodes)}"]
    if account:
        options.append(f"--account={account}")
    with ExitStack() as undo:
        for stop in (signal.SIGTERM, signal.SIGHUP):
            undo.callback(signal.signal, stop, signal.signal(stop, lambda *_: sys.exit(1)))
        if choice.drained:
            # Even accept_reservation may admit other users, so the nodes open only inside one that does not.
            reservation = f"railyard-accept-{os.getpid()}"
            reservations.keep_for_root(reservation, choice.nodes, "now", minutes + 5)
            undo.callback(_delete_when_free, reservation)
        if reservation:
            options.append(f"--reservation={reservation}")
        try:
            commands.lift_drains(list(choice.drained), "UNDRAIN")
            outcome = programs.run(["salloc", *options], 900, commands.environment())
            if granted := re.search(r"Granted job allocation (\d+)", outcome.stderr):
                undo.callback(programs.run, ["scancel", granted[1]], env=commands.environment())
        finally:
            # A job that has started goes on under a drain.
            for name, reason in choice.drained.items():
                commands.update_nodes([name], "State=DRAIN", f"Reason={reason or 'drained'}")
        if outcome.status or not granted:
            raise Refusal(
                f"Slurm does not give the nodes: {outcome.complaint}. Set accept_partition or accept_account."
            )
        yield Allocation(granted[1], choice.gpus, step_seconds)


def _delete_when_free(reservation: str) -> None:
    """Slurm refuses while the job is still ending. If this gives up, the reservation runs out by itself."""
    for _ in range(30):
        with suppress(Refusal):
            reservations.delete(reservation)
            return
        time.sleep(2)
