"""Takes one node from its fault to its return, or to a person.

`decide` changes only the record, and `act` only makes the world agree with the stored record. So a step is written down
before it is taken, and acting twice on one record does no more than acting once.
"""

from __future__ import annotations

from collections.abc import Mapping

from ..errors import some_of
from ..health import budget, needs, notes
from ..scheduler import drains
from ..scheduler.interface import NodeState
from . import moves, orders
from .record import Case, Record
from .world import PowerAction, World

# How long a running node may take to pick an order up, and then to finish each step.
PICK_UP_SECONDS = 180
STEP_SECONDS = {"evidence": 600, "reset": 900, "test": 3600}
POWER_STEPS: dict[str, PowerAction] = {"power-off": "off", "power-on": "on"}


class Ladder:
    def __init__(self, world: World, record: Record) -> None:
        self._world, self._record = world, record
        # No time counts against a node while the service cannot see it.
        self.watching_since = 0.0
        # Nodes that could be repaired now, if repair_max_nodes allowed it.
        self.over_budget: set[str] = set()

    def remedies_from(self, name: str, first: str) -> list[str]:
        allowed = self._world.targets[name]["steps"]
        return [step for step in needs.LADDER[needs.LADDER.index(first) :] if step in allowed]

    def has_room(self) -> bool:
        allowed = budget.allowed(self._world.settings["max_nodes"], len(self._world.targets))
        return sum(case.has_place for case in self._record.cases.values()) < allowed

    def begin(self, name: str, case: Case, step: str, now: float) -> None:
        # From the clock, so that no number comes twice even if the record is lost.
        self._record.last_order = max(self._record.last_order + 1, int(now))
        case.step, case.order, case.step_began, case.node_has_started = step, self._record.last_order, now, False
        if step == "person":
            case.has_place, case.is_called_in = False, True
        self._world.outside.log(name, step, case.trouble if step == "person" else case.fault)

    def decide(self, name: str, case: Case, state: NodeState | None, now: float) -> None:
        self.over_budget.discard(name)
        if state is None or not self._is_ours(case, state):
            del self._record.cases[name]
            has_returned = case.step == "return" and state is not None
            self._world.outside.log(name, "returned" if has_returned else "taken over", case.part or case.fault)
            return
        case.is_held = case.is_held or orders.is_in_repair(state)
        if case.step == "evidence" and case.is_dead:
            self._after_bmc_evidence(name, case, now)
        elif case.step in orders.NODE_STEPS:
            self._follow_order(name, case, state, now)
        elif case.step in POWER_STEPS:
            self._follow_power(name, case, now)
        elif case.step == "waiting":
            self._choose_remedy(name, case, state, now)
        elif case.step == "person" and case.awaits_mending and case.retests and _looks_mended(case, state):
            case.retests, case.awaits_mending, case.is_dead = case.retests - 1, False, False
            self.begin(name, case, "test", now)

    def act(self, name: str, case: Case, wants_spare: bool) -> None:
        scheduler, power = self._world.scheduler, self._world.power
        # Read again, since somebody may have taken the node over meanwhile.
        if (state := scheduler.node(name)) is None or not self._is_ours(case, state):
            return
        if case.step == "return":
            if wants_spare and state.can_be_spare and not state.down:
                scheduler.fence([name], moves.FREE_SPARE)
            else:
                scheduler.release([name])
            return
        if case.step == "waiting" and not state.idle:
            scheduler.vacate([name])
        is_for_the_node = case.step in orders.NODE_STEPS and not (case.step == "evidence" and case.is_dead)
        order = orders.Order(case.step, orders.ASKED if is_for_the_node else "", case.fault, case.order)
        if case.is_dead and case.step == "evidence" and not state.down:
            scheduler.give_up(name, order.reason)
        elif (shown := orders.read(state)) is None or shown.number != case.order:
            scheduler.fence([name], order.reason)
        if case.is_dead and case.step == "evidence" and self._world.targets[name]["bmc"]:
            power.start(name, "evidence", case.order)
        elif case.step in POWER_STEPS:
            power.start(name, POWER_STEPS[case.step], case.order)

    def retry(self, name: str, case: Case, now: float) -> None:
        """A person has worked on the node. It starts afresh, with a test."""
        self._record.failures.pop(name, None)
        case.remedies, case.tried, case.trouble = self.remedies_from(name, "reboot"), [], ""
        case.is_dead = case.is_shared = case.is_called_in = case.awaits_mending = False
        self.begin(name, case, "test", now)

    @staticmethod
    def _is_ours(case: Case, state: NodeState) -> bool:
        if orders.is_in_repair(state):
            return True
        if case.step == "return":
            return False
        if state.fenced and state.reason.startswith(drains.HEALTH):
            return True
        return not case.is_held and (not state.fenced or state.reason.startswith(drains.SPARE))

    def _after_bmc_evidence(self, name: str, case: Case, now: float) -> None:
        answer = self._world.power.answer(name, "evidence", case.order)
        if case.is_held and (answer or not self._world.targets[name]["bmc"]):
            case.part = (
                f"the server with serial {answer.text}" if answer and answer.is_on is not None and answer.text else ""
            )
            self.begin(name, case, "waiting", now)

    def _follow_order(self, name: str, case: Case, state: NodeState, now: float) -> None:
        shown = orders.read(state)
        reply = shown if shown and shown.number == case.order else orders.Order(case.step, orders.ASKED, "", case.order)
        if reply.progress == orders.STARTED and not case.node_has_started:
            case.node_has_started, case.step_began = True, now
        is_late = now - max(case.step_began, self.watching_since) > (limit := self._seconds_for(case))
        if reply.progress == orders.DONE and case.step == "test":
            if state.answers:
                self.begin(name, case, "return", now)
            elif is_late:
                self._failed(name, case, "it passed its test, but does not answer its scheduler", now)
        elif reply.progress == orders.DONE and case.step == "evidence":
            case.part = reply.text
            self.begin(name, case, "waiting", now)
        elif reply.progress == orders.DONE:
            self.begin(name, case, "test", now)
        elif reply.progress == orders.FAILED:
            self._failed(name, case, f"the {case.step} failed: {reply.text}", now)
        elif is_late:
            self._failed(name, case, f"it gave no answer about the {case.step} in {limit} s", now)

    def _seconds_for(self, case: Case) -> int:
        boot_seconds = self._world.settings["boot_seconds"]
        if case.node_has_started:
            return STEP_SECONDS.get(case.step, boot_seconds)
        return PICK_UP_SECONDS if case.step in ("evidence", "reset") else boot_seconds

    def _follow_power(self, name: str, case: Case, now: float) -> None:
        if (answer := self._world.power.answer(name, POWER_STEPS[case.step], case.order)) is None:
            return
        if case.step == "power-off":
            # Also after a failure, because the BMC may have obeyed without saying so.
            case.last_failure = answer.text
            self.begin(name, case, "power-on", now)
        elif answer.is_on is None or case.last_failure:
            self._failed(name, case, f"the power cycle failed: {case.last_failure or answer.text}", now)
        else:
            self.begin(name, case, "test", now)

    def _failed(self, name: str, case: Case, cause: str, now: float) -> None:
        case.last_failure = cause
        self._world.outside.log(name, "failed", cause)
        self.begin(name, case, "waiting", now)

    def _choose_remedy(self, name: str, case: Case, state: NodeState, now: float) -> None:
        need = notes.read(state.note).need
        is_silent = case.is_dead and bool(self._world.outside.silent([name]))
        if need and not is_silent:
            case.remedies = [step for step in case.remedies if step in self.remedies_from(name, need.step)]
        if case.is_dead and not is_silent and not case.tried and not case.trouble:
            case.is_dead = False  # It came back by itself.
            self.begin(name, case, "test", now)
        elif case.trouble or not case.remedies:
            case.awaits_mending = case.retests > 0 and (is_silent or bool(need))
            case.trouble = case.trouble or _no_remedy_left(case)
            self.begin(name, case, "person", now)
        elif self._world.scheduler.jobs_on(name) or (is_silent and self._may_come_back(name, case, now)):
            case.has_place = False
        elif case.has_place or self.has_room():
            remedy = case.remedies.pop(0)
            case.has_place, case.last_failure = True, ""
            case.tried.append(remedy)
            self.begin(name, case, "power-off" if remedy == "power-cycle" else remedy, now)
        else:
            self.over_budget.add(name)

    def _may_come_back(self, name: str, case: Case, now: float) -> bool:
        """A silent node that has power may be booting, writing a crash dump, or the first victim of a switch."""
        self._world.power.start(name, "look", case.order)
        answer = self._world.power.answer(name, "look", case.order)
        is_off = answer is not None and answer.is_on is False
        is_early = now - case.opened < self._world.settings["boot_seconds"]
        return not is_off and (is_early or bool(self._record.cut_off))


def calls(cases: Mapping[str, Case]) -> dict[str, str]:
    """What to tell a person, by subject: one text for each node that needs one, and one for each shared fault."""
    texts = {}
    for name, case in cases.items():
        if case.is_shared:
            alike = sorted(other for other, each in cases.items() if each.is_shared and each.kind == case.kind)
            texts[f"the fault {case.kind}"] = f"{some_of(alike)} failed together ({case.fault}). Look for one cause."
        elif case.is_called_in:
            part = case.part or "not known"
            texts[name] = f"{name} needs a person ({case.fault}): {case.trouble.rstrip('.')}. Part: {part}."
    return texts


def _no_remedy_left(case: Case) -> str:
    untried = "it has no BMC, or may not be power-cycled" if case.is_dead else "none of its repair_steps can mend that"
    tried = f"it had a {' and a '.join(case.tried)}" if case.tried else untried
    return f"{tried}, and {case.last_failure}" if case.last_failure else tried


def _looks_mended(case: Case, state: NodeState) -> bool:
    note = notes.read(state.note)
    return state.answers and note.written_at > case.step_began and not note.need
