"""Gives a cluster's machines back, and follows each until MAAS has finished with it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ...errors import Refusal
from ...module import Changes
from . import membership, reasons, steps, tags
from .client import Maas
from .records import Status
from .rounds import Rounds
from .steps import Step


class Release(Rounds):
    def __init__(
        self, options: Mapping[str, Any], only: Collection[str] | None, changes: Changes, check_mode: bool
    ) -> None:
        """`only` narrows the release to these machines."""
        super().__init__(Maas(options), options, changes, check_mode)
        self._only = only
        self._has_namesake = False

    def start(self) -> None:
        cluster, owners = self.options["cluster"], self.options["owners"]
        accepted = (None, self.region.user.name, *owners)
        members = membership.members(self.maas, cluster)
        self._has_namesake = any(seen.owner not in accepted for seen in members)
        # Once `owners` is given, it is settled that anybody else's machines are another cluster's.
        ours = [seen for seen in members if not owners or seen.owner in accepted]
        self.seen = {seen.machine["hostname"]: seen for seen in ours}
        earlier = [name for name in self.taken if name not in self.seen]
        self.seen |= {
            seen.machine["hostname"]: seen for seen in membership.look_up(self.maas, cluster, "hostname", earlier)
        }
        if self._only is not None:
            self.seen = {name: seen for name, seen in self.seen.items() if name in self._only}

    def look_again(self, names: list[str]) -> None:
        ids = {name: self.machine(name)["system_id"] for name in names}
        found = membership.look_up(self.maas, self.options["cluster"], "id", list(ids.values()))
        by_id = {seen.machine["system_id"]: seen for seen in found}
        self.seen |= {name: by_id.get(system_id) for name, system_id in ids.items()}

    def decide(self, name: str) -> Step:
        seen = self.seen[name]
        step = steps.next_step(seen, self.intent(name))
        if step.verb == "release" and seen and seen.owner is None and self._has_namesake:
            cause = "MAAS has forgotten its owner, and another user has a cluster of the same name"
            raise Refusal(f"{cause}. If it is yours, release it in MAAS")
        return step

    def take(self, name: str, step: Step) -> None:
        if step.verb == "wait" and self.check_mode:
            self.changes.note(f"{name}: wait, as it is {self.machine(name)['status_name']}")
        if step.verb != "release":
            return
        machine = self.machine(name)
        if machine["status"] == Status.BROKEN:
            reason = reasons.reason(self.maas, machine)
            self.notices.append(f"{name} is {reason}. Releasing clears that mark, so set it again if it still holds.")
        if self.check_mode:
            self.changes.note(f"{name}: release")
            return
        self.release(name)
        # Tags outlast a release, and the machine's next user would boot with this cluster's kernel arguments.
        for request in tags.corrections(machine, kernel_arguments=""):
            try:
                self.maas.call("POST", request.path, {"op": request.operation}, form=request.form, repeatable=True)
            except Refusal as error:
                self.notices.append(f"{name} keeps the tag with its kernel arguments. {error}")
