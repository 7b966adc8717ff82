"""The tests, on nodes that are already allocated."""

from __future__ import annotations

import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from ..hardware import identity
from ..health import gpus
from ..verdicts import Result, worst
from . import cells, dcgm, figures, nccl_tests, pairs, same_result, storage, survey
from .allocation import Allocation
from .cells import Cell
from .pairs import Pair, Trial

CHECKS = ("gpus", "dcgm", "nccl_node", "nccl_pair", "rdma", "storage")
BURN_IN_CHECKS = ("gpus", "burn_in", "same_result", *CHECKS[1:])
# These load a node's GPUs without the fabric.
CHECKS_ALONE = ("gpus", "burn_in", "same_result", "dcgm", "nccl_node")
# The nodes begin their burn-in this far apart, so that the room's power does not jump.
RAMP_SECONDS = 0.25
PARALLEL_STEPS = 256
# Where a node has GPUDirect-TCPXO, NCCL needs its settings, or it would measure plain TCP.
WITH_TCPXO = ("bash", "-c", '[ ! -e "$0" ] || . "$0"; exec "$@"', "/etc/railyard/tcpxo.sh")
PARALLEL_STORAGE = 8
NEEDS_TWO = "it needs two idle nodes that pass on their own"
# The first node serves. The other tries until that one listens, and prints one line for each rail.
RDMA_SCRIPT = """
server=$1; shift; rail=0
# From another socket's CPUs and memory, a healthy rail looks slow.
write_bw() {
    cpus=$(cat "/sys/class/infiniband/$1/device/local_cpulist" 2>/dev/null)
    taskset -c "$cpus" true 2>/dev/null && bind="taskset -c $cpus" || bind=
    timeout 30 $bind ib_write_bw -d "$@"
}
for devices; do
    options="-p $((18600 + rail)) -s 1048576 -D 3 -F --report_gbits"
    if [ "$SLURMD_NODENAME" = "${server%%=*}" ]; then
        write_bw "${devices%%,*}" $options >/dev/null
    else
        for attempt in $(seq 60); do
            said=$(write_bw "${devices##*,}" $options "${server##*=}" 2>&1) && break
            case $said in *"Couldn't connect"*) sleep 0.5 ;; *) break ;; esac
        done
        echo "$said" | awk -v rail=$rail '$1 == 1048576 { print "rail", rail, $4 }'
    fi
    rail=$((rail + 1))
done
"""
Item = TypeVar("Item")
Value = TypeVar("Value")


def in_parallel(work: Callable[[Item], Value], items: Iterable[Item], width: int = PARALLEL_STEPS) -> dict[Item, Value]:
    pool, listed = ThreadPoolExecutor(width), list(items)
    try:
        return dict(zip(listed, pool.map(work, listed), strict=True))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Suite:
    """Each method that is named for a check returns a cell for each node."""

    def __init__(self, job: Allocation, addresses: Mapping[str, str], options: Mapping[str, Any]) -> None:
        self._job, self._addresses, self._options, self._nodes = job, addresses, options, list(addresses)
        programs = ("nvidia-smi", "dcgmi", options["nccl_program"], "ib_write_bw", "fio", options["python"])
        script = f"{survey.SCRIPT}set --\n{identity.SCRIPT}"
        self._asked = in_parallel(lambda node: job.script([node], script, *programs), self._nodes)
        self._surveys = {node: survey.parse(outcome.stdout) for node, outcome in self._asked.items()}
        self._smi = in_parallel(lambda node: job.run([node], ["nvidia-smi", "-q", "-x"]), self._nodes)
        self.identities = {node: identity.parse(self._asked[node].stdout, self._smi[node].stdout) for node in addresses}
        names = Counter(n for each in self._smi.values() for n in re.findall(r"<product_name>([^<]*)", each.stdout))
        self.gpu_name = max(names, key=names.__getitem__, default="")
        # The best node sets the expected rails, so that a node with a slow or missing port is not compared with itself.
        self._rail_gbps = max((list(each.rails.values()) for each in self._surveys.values()), key=sum)
        self.rounds: dict[str, int] = {}
        self._failed_alone: set[str] = set()

    def run(self, check: str) -> dict[str, Cell]:
        column: dict[str, Cell] = getattr(self, check)()
        if check in CHECKS_ALONE:
            self._failed_alone.update(node for node, cell in column.items() if cell["verdict"] == "fail")
        return column

    def gpus(self) -> dict[str, Cell]:
        def judge(node: str) -> Cell:
            results, count = gpus.judge_run(self._smi[node], self._published_mark() is not None)
            if 0 < count < self._job.gpus:
                results.append(Result("gpus", "fail", f"it has {count} of {self._job.gpus} GPUs"))
            return cells.of_results(results)

        able, lacking = self._having("nvidia-smi")
        return {node: judge(node) for node in able} | lacking

    def dcgm(self) -> dict[str, Cell]:
        able, lacking = self._having("dcgmi")
        argv = ["dcgmi", "diag", "-r", str(self._options["dcgm_level"]), "-j"]
        outcomes = in_parallel(lambda node: self._job.run([node], argv), able)
        return {node: cells.of_results(dcgm.judge(outcome.stdout)) for node, outcome in outcomes.items()} | lacking

    def burn_in(self) -> dict[str, Cell]:
        able, lacking = self._having("dcgmi")
        seconds = self._options["burn_in_seconds"]
        argv = ["dcgmi", "diag", "-r", "diagnostic", "-p", f"diagnostic.test_duration={seconds}", "-j"]
        job = self._job._replace(seconds=self._job.seconds + seconds)

        def load(node: str) -> Cell:
            time.sleep(able.index(node) * RAMP_SECONDS)
            results = dcgm.judge(job.run([node], argv).stdout)
            # The load may leave a fault that only the GPU's counters show.
            return cells.of_results(results + gpus.judge_run(job.run([node], ["nvidia-smi", "-q", "-x"]), False)[0])

        return in_parallel(load, able, max(1, len(able))) | lacking

    def same_result(self) -> dict[str, Cell]:
        able, lacking = self._having(self._options["python"])
        argv = [self._options["python"], "-c", same_result.PROGRAM]
        return same_result.judge(in_parallel(lambda node: self._job.run([node], argv), able), self._job.gpus) | lacking

    def nccl_node(self) -> dict[str, Cell]:
        able, lacking = self._having(self._options["nccl_program"])
        if self._job.gpus < 2:
            return dict.fromkeys(self._nodes, cells.not_run("it has one GPU"))
        runs = in_parallel(lambda node: self._all_reduce([node], "16G"), able)
        peers = figures.peers_mark(run.busbw or 0 for run in runs.values() if not run.results)
        mark = figures.higher(self._options["node_busbw"] or self._published_mark(), peers)
        return {node: _nccl_cell(run, mark) for node, run in runs.items()} | lacking

    def nccl_pair(self) -> dict[str, Cell]:
        curves = {}

        def measure(pair: Pair) -> Trial:
            # On two nodes, the tree algorithms report more than the network carries.
            run = self._all_reduce(pair, "8G", "NCCL_ALGO=RING", "NCCL_MNNVL_ENABLE=0")
            curves[pair] = sorted(run.curve.items())
            return Trial(pair, {}, str(run.results[0])) if run.results else Trial(pair, {"busbw": run.busbw or 0})

        able, lacking = self._sound_nodes()
        found = self._search("nccl_pair", able, measure, lambda _: self._fabric_mark())
        judged = {node: _pair_cell(node, found, "GB/s") for node in able}
        for node, trial in found.trials.items():
            judged[node]["curve"] = curves[trial.pair]
        return judged | lacking

    def rdma(self) -> dict[str, Cell]:
        def measure(pair: Pair) -> Trial:
            devices = map(",".join, zip(*(self._surveys[node].rails for node in pair), strict=False))
            outcome = self._job.script(pair, RDMA_SCRIPT, f"{pair[0]}={self._addresses[pair[0]]}", *devices)
            rates = re.findall(r"^(rail \d+) (\d+(?:\.\d+)?)$", outcome.stdout, re.MULTILINE)
            return Trial(pair, {rail: float(rate) for rail, rate in rates}, outcome.complaint[-300:])

        able, lacking = self._having("ib_write_bw")
        if not self._rail_gbps:
            return dict.fromkeys(self._nodes, cells.not_run("it has no RDMA adapter"))
        mark = statistics.median_high(self._rail_gbps) * figures.TOLERANCE
        rails = [f"rail {index}" for index in range(len(self._rail_gbps))]

        def every_rail(pair: Pair) -> Trial:
            trial = measure(pair)
            return trial._replace(values=dict.fromkeys(rails, 0.0) | trial.values) if trial.values else trial

        found = self._search("rdma", able, every_rail, lambda _: mark)
        judged = {node: _pair_cell(node, found, "Gb/s") for node in able}
        for node, trial in found.trials.items():
            names = dict(zip(rails, self._surveys[node].rails, strict=False))
            slow = [names.get(rail, rail) for rail in pairs.shortfalls(trial, found.marks) if trial.values]
            judged[node] |= {"rails": {names.get(r, r): value for r, value in trial.values.items()}, "slow_rails": slow}
            if slow:
                judged[node]["detail"] += f". Slow: {', '.join(slow)}"
        return judged | lacking

    def storage(self) -> dict[str, Cell]:
        options = self._options
        able, lacking = self._having("fio")
        if not options["storage_path"]:
            return dict.fromkeys(self._nodes, cells.not_run("no shared volume is known: set accept_storage_path"))
        words = [str(options[f"storage_{key}"]) for key in ("path", "mib", "seconds")]
        outcomes = in_parallel(lambda node: self._job.script([node], storage.SCRIPT, *words), able, PARALLEL_STORAGE)
        return storage.judge(outcomes, options["storage_mbps"], options["storage_iops"]) | lacking

    def nccl_all(self) -> Cell:
        able, lacking = self._sound_nodes()
        if lacking.keys() - self._failed_alone or len(able) < 2:
            others = (cell for node, cell in lacking.items() if node not in self._failed_alone)
            return next(others, cells.not_run(NEEDS_TWO))
        return _nccl_cell(self._all_reduce(able, "8G"), self._fabric_mark())

    def _sound_nodes(self) -> tuple[list[str], dict[str, Cell]]:
        """For NCCL between nodes, where a node with a slow GPU would make its partner look slow too."""
        able, lacking = self._having(self._options["nccl_program"])
        failed = {node: cells.not_run("it failed on its own") for node in able if node in self._failed_alone}
        return [node for node in able if node not in failed], lacking | failed

    def _having(self, program: str) -> tuple[list[str], dict[str, Cell]]:
        lacking = {
            node: Cell(verdict="fail", detail=f"it runs no job: {outcome.complaint[-300:]}")
            if outcome.status
            else cells.not_run(f"{program} is not installed")
            for node, outcome in self._asked.items()
            if program not in self._surveys[node].programs
        }
        return [node for node in self._nodes if node not in lacking], lacking

    def _published_mark(self) -> float | None:
        return figures.node_mark(self.gpu_name, self._job.gpus)

    def _fabric_mark(self) -> float | None:
        return self._options["fabric_busbw"] or figures.fabric_mark(self._rail_gbps, self._job.gpus)

    def _all_reduce(self, nodes: Sequence[str], largest: str, *environment: str) -> nccl_tests.Run:
        argv = ["env", *environment, self._options["nccl_program"], "-b", "1M", "-e", largest, "-f", "2", "-g", "1"]
        if len(nodes) > 1:
            argv = [*WITH_TCPXO, *argv]
        outcome = self._job.run(nodes, argv, self._job.gpus, self._options["mpi"])
        run, ranks = nccl_tests.parse(f"{outcome.stdout}\n{outcome.stderr}"), len(nodes) * self._job.gpus
        if outcome.status and not any(result.level == "fail" for result in run.results):
            return run._replace(results=[Result("nccl", "fail", f"the test broke: {outcome.complaint[-300:]}")])
        if worst(run.results) in ("pass", "warn") and run.ranks != ranks:
            cause = f"{run.ranks} of {ranks} ranks took part"
            return run._replace(results=[Result("nccl", "unknown", cause, nccl_tests.WITH_MPI)])
        return run

    def _search(
        self, check: str, nodes: list[str], measure: Callable[[Pair], Trial], figure: Callable[[str], float | None]
    ) -> pairs.Search:
        found = pairs.search(nodes, lambda one_round: list(in_parallel(measure, one_round).values()), figure)
        self.rounds[check] = found.rounds
        return found


def _nccl_cell(run: nccl_tests.Run, mark: float | None) -> Cell:
    if run.results:
        return cells.of_results(run.results)
    return cells.measured(run.busbw or 0, "GB/s", mark) | Cell(curve=sorted(run.curve.items()))


def _pair_cell(node: str, found: pairs.Search, unit: str) -> Cell:
    if node not in found.trials:
        return cells.not_run(NEEDS_TWO)
    trial = found.trials[node]
    partner = trial.pair[1] if trial.pair[0] == node else trial.pair[0]
    if trial.values:
        lowest = min(pairs.shortfalls(trial, found.marks) or trial.values, key=lambda key: trial.values.get(key, 0))
        cell = cells.measured(trial.values.get(lowest, 0), unit, found.marks[lowest])
    else:
        cell = Cell(verdict="fail", detail=trial.error)
    doubt = ". No partner is known to be good, so the fault may be the other's" if node in found.unclear else ""
    if doubt:
        cell["unclear"] = True
    return cell | Cell(partner=partner, detail=f"with {partner}: {cell['detail']}{doubt}")
