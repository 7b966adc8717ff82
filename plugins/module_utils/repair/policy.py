"""One round of the repair service: find new faults, decide, write that down, and only then act."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..errors import Refusal, some_of
from ..health import needs, notes
from ..scheduler import drains
from ..scheduler.interface import Job, NodeState
from . import ladder, lemons, moves, orders
from .record import Case, Record
from .silence import Silence
from .world import World

# Other nodes get this long to report the same fault, before it counts as one node's own.
SETTLE_SECONDS = 5
# Faults of one kind within this time count as simultaneous.
TOGETHER_SECONDS = 300
PAGE_RETRY_SECONDS = 60
# A person is called when the scheduler has refused a step for this long.
STUCK_SECONDS = 300


class Fault(NamedTuple):
    text: str
    kind: str
    first_step: str
    is_dead: bool = False
    # False for a node that works, and only asks for a reset when that is convenient.
    is_failure: bool = True
    is_shared: bool = False


def calls_on_record(record: Record) -> dict[str, str]:
    calls = ladder.calls(record.cases)
    if record.cut_off:
        calls["the network"] = (
            f"{some_of(record.cut_off)} fell silent together, and none is touched. Check the network."
        )
    for job, move in record.moves.items():
        if move.is_past_limit:
            calls[f"job {job}"] = f"Job {job} has lost a GPU of {move.node}, and is not moved: {move.obstacle}."
    return calls


class Repairer:
    def __init__(self, world: World, record: Record) -> None:
        self._world, self._record = world, record
        self._ladder, self._mover, self._silence = (
            ladder.Ladder(world, record),
            moves.Mover(world, record),
            Silence(world, record),
        )
        self._first_seen: dict[str, float] = {}
        self._said: set[tuple[str, str]] = set()
        self._next_page = 0.0
        # Since when, and why, the scheduler refuses a node's step.
        self._stuck: dict[str, tuple[float, str]] = {}
        self._has_sight = False
        # What a person is needed for, by subject.
        self.calls: dict[str, str] = {}

    def lose_sight(self) -> None:
        """After a round that failed. What the service did not see counts against no node."""
        self._has_sight = False
        self._silence.forget()

    def run_round(self, now: float, retries: Collection[str] = ()) -> None:
        """Raises Refusal when the scheduler does not answer, and OSError when the record cannot be stored."""
        world, record = self._world, self._record
        every_state = world.scheduler.nodes()
        states = {name: every_state[name] for name in world.targets if name in every_state}
        if not self._has_sight:
            self._has_sight, self._ladder.watching_since = True, now
        faults = self._new_faults(states, now)
        if world.settings["dry_run"]:
            self._say(faults, states)
            return
        lemons.count_work(record, states, now)
        for name, case in list(record.cases.items()):
            if name in retries and name in states and case.step == "person":
                self._ladder.retry(name, case, now)
            self._ladder.decide(name, case, states.get(name), now)
        for name, fault in faults.items():
            self._open_case(name, fault, every_state, now)
        world.outside.store(record)

        self._mover.act(now)
        self._act_on_cases(states, now)
        self._mover.tend_spares(every_state)
        self._call_people(now)
        world.outside.store(record)

    def _act_on_cases(self, states: Mapping[str, NodeState], now: float) -> None:
        """One node's trouble must not hold up the others."""
        wants_spare = sum(map(moves.is_free_spare, states.values())) < self._mover.wanted_spares()
        earlier, self._stuck = self._stuck, {}
        for name, case in self._record.cases.items():
            try:
                self._ladder.act(name, case, wants_spare)
            except Refusal as error:
                self._stuck[name] = earlier.get(name, (now, str(error)))

    def _new_faults(self, states: Mapping[str, NodeState], now: float) -> dict[str, Fault]:
        cases = self._record.cases
        noted = {name: notes.read(state.note) for name, state in states.items() if notes.NEEDS in state.note}
        needy = {name: note.need for name, note in noted.items() if note.need and name not in cases}
        self._first_seen = {name: self._first_seen.get(name, now) for name in needy}
        failing = [name for name in needy if any(check.endswith(":fail") for check in noted[name].checks)]
        alike = Counter(needy[name].fault for name in failing)
        alike.update(case.kind for case in cases.values() if now - case.opened < TOGETHER_SECONDS)
        faults = {}
        for name, need in needy.items():
            state, text = states[name], noted[name].worst_finding.rpartition(": ")[0] or noted[name].worst_finding
            if now - self._first_seen[name] < SETTLE_SECONDS or need.step not in needs.LADDER:
                continue
            if name in failing and state.fenced and state.reason.startswith(drains.HEALTH):
                faults[name] = Fault(text, need.fault, need.step, is_shared=self._world.is_many(alike[need.fault]))
            elif name not in failing and state.takes_jobs and not state.resting:
                faults[name] = Fault(text, "", need.step, is_failure=False)
        for name, signs in self._silence.dead_nodes(states, now).items():
            faults[name] = Fault(signs, "dead", "power-cycle", is_dead=True)
        for name, state in states.items():
            if name not in cases and orders.is_in_repair(state):
                faults[name] = Fault("it was in repair, and the record of that is lost", "lost", "person")
        return faults

    def _hit_jobs(self, name: str, fault: Fault, state: NodeState) -> list[Job]:
        if fault.is_dead:
            return [job for job in self._world.scheduler.jobs(name) if job.phase in ("running", "ending")]
        return [] if fault.is_shared or fault.kind == "lost" else moves.jobs_on_lost_gpus(self._world, name, state)

    def _open_case(self, name: str, fault: Fault, states: Mapping[str, NodeState], now: float) -> None:
        world, record = self._world, self._record
        case = Case(fault.text, fault.kind, now, self._ladder.remedies_from(name, fault.first_step), fault.is_dead)
        # What can wait takes one node at a time, and only while nothing else is in repair.
        if not fault.is_failure and (not case.remedies or any(not each.trouble for each in record.cases.values())):
            return
        jobs = self._hit_jobs(name, fault, states[name])
        world.outside.log(name, "fault", fault.text)
        if fault.is_shared:
            case.is_shared, case.trouble = True, "many nodes have this fault at once"
        elif fault.kind == "lost":
            case.retests = 0
        else:
            record.failures.setdefault(name, []).append(now)
            case.trouble = lemons.why_it_stays_out(
                record, name, len(world.targets), world.settings["max_per_week"], now
            )
            if case.trouble:
                case.retests = 0
        for job in jobs:
            self._mover.plan(job, name, case, states, now)
        record.cases[name] = case
        self._ladder.begin(name, case, "evidence", now)

    def _say(self, faults: Mapping[str, Fault], states: Mapping[str, NodeState]) -> None:
        present = {(name, fault.kind) for name, fault in faults.items()}
        for name, fault in faults.items():
            if (name, fault.kind) in self._said:
                continue
            jobs = [job.id for job in self._hit_jobs(name, fault, states[name]) if job.may_move]
            remedies = [] if fault.is_shared else self._ladder.remedies_from(name, fault.first_step)
            plans = [f"requeue job {some_of(jobs)}"] if jobs else []
            plans += [f"try {', then '.join(remedies)}"] if remedies else ["call a person"]
            self._world.outside.log(name, "dry run", f"{fault.text}. It would {' and '.join(plans)}.")
        self._said = present

    def _call_people(self, now: float) -> None:
        record = self._record
        self.calls = calls_on_record(record)
        if waiting := sorted(self._ladder.over_budget & record.cases.keys()):
            self.calls["the budget"] = f"{some_of(waiting)} must wait, because repair_max_nodes nodes are in repair."
        for name, (since, cause) in self._stuck.items():
            if now - since > STUCK_SECONDS:
                self.calls.setdefault(name, f"The repair of {name} is stuck: {cause}")
        record.paged = [subject for subject in record.paged if subject in self.calls]
        for subject in sorted(self.calls.keys() - record.paged):
            if now < self._next_page:
                break
            if self._world.outside.page(self.calls[subject]):
                record.paged.append(subject)
            else:
                self._next_page = now + PAGE_RETRY_SECONDS
