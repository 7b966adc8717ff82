"""The acceptance test's Slurm job: it holds the idle nodes for the length of the test, and runs steps on them."""

from __future__ import annotations

import re
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from .. import programs
from ..errors import Refusal
from ..slurm import commands
from ..slurm.commands import SlurmNode


class Choice(NamedTuple):
    partition: str
    gpus: int
    nodes: list[str]
    # The reason for each GPU node that is left out.
    left_out: dict[str, str]


class ClusterView(NamedTuple):
    name: str
    nodes: dict[str, SlurmNode]
    addresses: dict[str, str]
    # The nodes below each leaf switch, or in each block.
    leaves: dict[str, list[str]]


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
    )


def named_nodes(listed: str | None) -> list[str]:
    return commands.host_names(listed) if listed else []


def choose(states: Mapping[str, SlurmNode], wanted: Sequence[str], partition: str | None) -> Choice:
    """The largest set of idle nodes that share a partition and a count of GPUs."""
    if strangers := sorted(set(wanted) - states.keys()):
        raise Refusal(f"Slurm has no node {', '.join(strangers)}. Correct accept_nodes.")
    if partition and not any(partition in state.partitions for state in states.values()):
        raise Refusal(f"Slurm has no node in the partition {partition}. Correct accept_partition.")
    asked = {name: state for name, state in states.items() if (name in wanted if wanted else state.gpus)}
    asked = {name: state for name, state in asked.items() if partition in (None, *state.partitions)}
    idle = {
        name: state
        for name, state in asked.items()
        if state.gpus and state.states - {"CLOUD", "DYNAMIC_NORM"} == {"IDLE"}
    }
    kinds = Counter(
        (each, state.gpus) for state in idle.values() for each in state.partitions if partition in (None, each)
    )
    chosen, gpus = max(kinds, key=lambda kind: (kinds[kind], kind[1]), default=("", 0))
    nodes = [name for name, state in idle.items() if chosen in state.partitions and state.gpus == gpus]
    left_out = {
        name: "it is unlike the others: test it with accept_nodes"
        if name in idle
        else state.reason or f"it is {'+'.join(sorted(state.states)).lower()}"
        for name, state in asked.items()
        if name not in nodes
    }
    return Choice(chosen, gpus, nodes, left_out)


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
def allocated(choice: Choice, account: str | None, minutes: int, step_seconds: int) -> Iterator[Allocation]:
    """Holds the chosen nodes while the block runs. It never waits in the queue ahead of a user's job."""
    options = ["--no-shell", "--exclusive", "--mem=0", "--immediate=60", "--job-name=railyard-accept"]
    options += [f"--partition={choice.partition}", f"--gpus-per-node={choice.gpus}", f"--time={minutes}"]
    options += [f"--nodelist={','.join(choice.nodes)}", f"--nodes={len(choice.nodes)}"]
    if account:
        options.append(f"--account={account}")
    outcome = programs.run(["salloc", *options], 900, commands.environment())
    granted = re.search(r"Granted job allocation (\d+)", outcome.stderr)
    handlers = {stop: signal.signal(stop, lambda *_: sys.exit(1)) for stop in (signal.SIGTERM, signal.SIGHUP)}
    try:
        if outcome.status or not granted:
            raise Refusal(
                f"Slurm does not give the nodes: {outcome.complaint}. Set accept_partition or accept_account."
            )
        yield Allocation(granted[1], choice.gpus, step_seconds)
    finally:
        if granted:
            programs.run(["scancel", granted[1]], env=commands.environment())
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
