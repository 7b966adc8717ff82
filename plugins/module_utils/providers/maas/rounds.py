"""The loop that provisioning and releasing share: look at the unfinished machines, and give each its next step."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypedDict

from ...errors import Refusal
from ...module import Changes
from . import reasons, steps
from .client import BmcFailure, Maas, Request
from .membership import Seen
from .records import Machine
from .region import Region
from .steps import Step


class Deployment(TypedDict):
    name: str
    address: str
    deployment: str | None


class Report(TypedDict):
    failures: dict[str, str]
    waiting: list[str]
    states: dict[str, str]
    progress: str
    notices: list[str]
    steps_taken: dict[str, list[str]]
    deployed: list[Deployment]
    needs_redeploy: dict[str, list[str]]


class Rounds:
    def __init__(self, maas: Maas, options: Mapping[str, Any], changes: Changes, check_mode: bool) -> None:
        self.maas, self.region = maas, Region(maas)
        self.options, self.changes, self.check_mode = options, changes, check_mode
        # The machines of this run. None stands for one that MAAS does not know.
        self.seen: dict[str, Seen | None] = {}
        self.failures: dict[str, str] = dict(options["given_up"])
        self.taken: dict[str, list[str]] = {name: list(verbs) for name, verbs in (options["steps_taken"] or {}).items()}
        self.notices: list[str] = []
        self._waiting: list[str] = []

    def start(self) -> None:
        """Fill `seen`."""
        raise NotImplementedError

    def look_again(self, names: list[str]) -> None:
        raise NotImplementedError

    def decide(self, name: str) -> Step:
        raise NotImplementedError

    def take(self, name: str, step: Step) -> None:
        """Carry out a step that is no failure, or in check mode foresee it."""
        raise NotImplementedError

    def run(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.start()
        names = [name for name in self.seen if name not in self.failures]
        with ThreadPoolExecutor(self.options["concurrency"]) as pool:
            while True:
                verbs = list(pool.map(self._advance, names))
                names = [name for name, verb in zip(names, verbs, strict=True) if verb not in ("done", "failed")]
                if self.check_mode or not names or time.monotonic() > deadline:
                    self._waiting = [] if self.check_mode else names
                    return
                if set(verbs) <= {"wait", "done", "failed"}:
                    time.sleep(self.maas.poll_seconds)
                self.look_again(names)

    def report(self) -> Report:
        states = {name: seen.machine["status_name"] if seen else "Not enlisted" for name, seen in self.seen.items()}
        return Report(
            failures=self.failures,
            waiting=self._waiting,
            states=states,
            progress=", ".join(f"{count} {state}" for state, count in sorted(Counter(states.values()).items())),
            notices=sorted(self.notices),
            steps_taken=self.taken,
            deployed=[],
            needs_redeploy={},
        )

    def intent(self, name: str, **more: bool) -> steps.Intent:
        options, user, taken = self.options, self.region.user.name, self.taken.get(name, [])
        return steps.Intent(options["state"], user, options["owners"], taken, options["retry_failed"], **more)

    def machine(self, name: str) -> Machine:
        if (seen := self.seen[name]) is None:
            raise Refusal("MAAS no longer has it. Run this again")
        return seen.machine

    def operate(
        self, name: str, operation: str, form: Mapping[str, Any] | None = None, path: str | None = None
    ) -> None:
        """Send an operation that changes the machine's state."""
        before = self.machine(name)

        def has_happened() -> bool:
            now = self.maas.machine(before["system_id"])
            return (now["status"], now["power_state"]) != (before["status"], before["power_state"])

        request = Request(operation, path or f"machines/{before['system_id']}/", operation, form)
        self.maas.send_once(request, has_happened)
        self.changes.note(f"{name}: {operation.replace('_', ' ')}")

    def release(self, name: str) -> None:
        form = {}
        if self.options["erase"] or self.options["secure_erase"]:
            # With quick_erase, a drive that cannot erase itself would get the quick erase in place of a full one.
            form = {"erase": True, "quick_erase": not self.options["secure_erase"]}
        if self.options["secure_erase"]:
            form["secure_erase"] = True
        self.operate(name, "release", form)

    def _advance(self, name: str) -> str:
        try:
            step = self.decide(name)
            if step.verb == "failed":
                raise Refusal(". ".join(filter(None, [reasons.reason(self.maas, self.machine(name)), step.advice])))
            if step.verb == "refused":
                raise Refusal(step.advice)
            self.take(name, step)
        except BmcFailure as error:
            self.failures[name] = (
                f"MAAS could not drive its BMC: {str(error).rstrip('.')}."
                " Check the BMC's address, login and power_parameters, and run this again"
            )
        except Refusal as error:
            self.failures[name] = str(error)
        else:
            if step.verb != "done" and step.verb not in self.taken.setdefault(name, []):
                self.taken[name].append(step.verb)
            return step.verb
        return "failed"
