"""Simulates 2,048 nodes for 54 days, with and without the real repair policy. docs/repair.md has the assumptions."""

from __future__ import annotations

import importlib
import random
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from plugins.module_utils.health import budget, needs
from plugins.module_utils.verdicts import REPAIR, Result

simulated = importlib.import_module("simulated_repair")
NODES, HOUR, DAYS, SEED = 2048, 3600, 54, 1
# Without repair, a job that has lost a GPU hangs until its own timeout, and then requeues itself.
JOB_TIMEOUT = 600
# Half the time between checkpoints, and the time to load one.
LOST_AT_RESTART = 20 * 60
PERSON_ANSWERS, PART_ARRIVES = 4 * HOUR, 48 * HOUR
SWITCH_NODES, SWITCH_SECONDS = 32, 240
# The counts are those of Llama 3's training (arXiv 2407.21783). The remedies that each needs are assumed.
CAUSES: dict[str, tuple[int, Sequence[str | None]]] = {
    "GPU": (148, ["reboot"] * 6 + ["power-cycle"] * 2 + [None] * 2),
    "GPU memory": (72, ["reset"] * 9 + [None]),
    "GPU SRAM": (19, ["reset"] * 9 + [None]),
    "GPU system processor": (17, ["reset"] * 4 + ["reboot"]),
    "GPU thermal": (6, [None]),
    "network adapter": (7, [None]),
    "SSD": (3, [None]),
    "power supply": (3, [None]),
    "host maintenance": (32, ["power-cycle"]),
    "switch or cable": (35, [None]),
}
XIDS = {"GPU": 79, "GPU memory": 48, "GPU SRAM": 95, "GPU system processor": 119}
NOT_FATAL = {
    "GPU thermal": Result("slowdown", "fail", "a GPU is in hardware slowdown", "check its cooling and power"),
    "network adapter": Result("ports", "fail", "a port is down", "check its cable"),
    "SSD": Result("nvme", "fail", "a disk is disabled", REPAIR),
}


class Fault(NamedTuple):
    seconds: float
    cause: str
    node: int
    gpu: int
    until: str | None


class Outcome(NamedTuple):
    job_hours: float
    node_hours: float
    healthy_jobs_requeued: int
    needed_a_person: int
    passed_a_budget: bool


def draw_faults() -> list[Fault]:
    chance = random.Random(SEED)
    return [
        Fault(
            chance.uniform(0, DAYS * 24 * HOUR),
            cause,
            chance.randrange(NODES),
            chance.randrange(8),
            chance.choice(remedies),
        )
        for cause, (count, remedies) in CAUSES.items()
        for _ in range(count)
    ]


class Simulation:
    def __init__(self, has_repair: bool) -> None:
        self.cluster, self.has_repair = simulated.Cluster(NODES), has_repair
        self.cluster.keeps_bytes = False
        self.names, self.visited, self.visits, self.attentive_until = list(self.cluster.states), set[str](), 0, 0.0
        for _ in range(14):
            self.cluster.submit(128)
        for _ in range(448):
            self.cluster.submit(1, gpus_per_node=4)

    def strike(self, fault: Fault) -> None:
        cluster, name = self.cluster, self.names[fault.node]
        self.attentive_until = cluster.now + 90
        if fault.cause == "switch or cable":
            cut_off = set(self.names[fault.node // SWITCH_NODES * SWITCH_NODES :][:SWITCH_NODES])
            cluster.unreachable |= cut_off
            cluster.later(SWITCH_SECONDS, lambda: cluster.unreachable.difference_update(cut_off))
            return
        if not cluster.states[name].takes_jobs:
            return
        if fault.cause in XIDS:
            cluster.fail(name, simulated.xid(XIDS[fault.cause], fault.gpu), fault.until)
        elif fault.cause in NOT_FATAL:
            cluster.fail(name, NOT_FATAL[fault.cause])
        else:
            cluster.die(name, has_power=fault.cause != "power supply", until=fault.until)
        for job in cluster.on_node[name].values():
            cluster.later(JOB_TIMEOUT, partial(self.time_out, job, job.restarts))
        cluster.later(PERSON_ANSWERS, partial(self.visit, name, fault.until))

    def time_out(self, job: Any, restarts: int) -> None:
        if job.phase == "running" and job.restarts == restarts and job.hit_at is not None:
            self.cluster.stop(job, "waiting")

    def visit(self, name: str, until: str | None) -> None:
        """A person comes. Other jobs on the node are taken to have ended by now, and go on elsewhere at no cost."""
        cluster = self.cluster
        for job in list(cluster.on_node[name].values()):
            cluster.relocate(job)
        if until is None or not self.has_repair:
            self.visits += 1
            cluster.later(0 if until else PART_ARRIVES, partial(self.mend, name))

    def mend(self, name: str) -> None:
        self.cluster.mend(name)
        self.visited.add(name)

    def run(self) -> Outcome:
        cluster, node_seconds, most_out = self.cluster, 0.0, 0
        for fault in draw_faults():
            cluster.later(fault.seconds, partial(self.strike, fault))
        end = cluster.now + DAYS * 24 * HOUR
        while cluster.now < end:
            before = len(cluster.events)
            if self.has_repair:
                # A node that has failed too often waits for a person's word.
                mended = {
                    name for name in self.visited if not cluster.machines[name].fault and cluster.machines[name].answers
                }
                self.visited -= mended
                cluster.run_round(retries=mended)
            # Rounds in which nothing can happen are left out.
            is_busy = cluster.now < self.attentive_until or cluster.record.moves or len(cluster.events) > before
            seconds = 4 if is_busy and self.has_repair else min(cluster.next_timer() + 2 - cluster.now, 1200)
            out = sum(not state.takes_jobs for state in cluster.states.values())
            node_seconds, most_out = node_seconds + out * seconds, max(most_out, out)
            cluster.advance(seconds)
        restarts = sum(job.restarts * job.size * job.gpus_per_node for job in cluster.works.values())
        remedies = (sum(step in needs.LADDER for step in machine.received) for machine in cluster.machines.values())
        limits = simulated.SETTINGS
        passed_a_budget = (
            cluster.most_in_repair > budget.allowed(limits["max_nodes"], NODES)
            or cluster.most_requeues > limits["max_requeues"]
            or max(remedies) > 2 * limits["max_per_week"]
        )
        print(f"At most {most_out} nodes were out at once, and {cluster.most_in_repair} in repair.")
        job_hours = (cluster.job_seconds_lost + restarts * LOST_AT_RESTART) / HOUR
        return Outcome(job_hours, node_seconds * 8 / HOUR, cluster.requeued_healthy, self.visits, passed_a_budget)


def main() -> int:
    for label, has_repair in (("without", False), ("with", True)):
        outcome = Simulation(has_repair).run()
        hours = f"jobs lose {outcome.job_hours:,.0f} GPU hours, and nodes are out for {outcome.node_hours:,.0f}"
        print(f"Simulation {label} repair: {hours}. {outcome.needed_a_person} faults need a person.", flush=True)
    print(f"Healthy jobs requeued: {outcome.healthy_jobs_requeued} (at most 0)")
    print(f"Budgets passed: {int(outcome.passed_a_budget)} (at most 0)")
    return int(outcome.healthy_jobs_requeued > 0 or outcome.passed_a_budget)


if __name__ == "__main__":
    sys.exit(main())
