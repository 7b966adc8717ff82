"""All that the repair policy touches. The service gives it the real things, and the simulation its own."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple, Protocol

from ..scheduler.interface import Scheduler
from .record import Record
from .settings import Settings, Target

PowerAction = Literal["look", "evidence", "off", "on"]
# With two or more nodes, this share of the cluster is many, however small the cluster is.
MANY_PERCENT = 30


class PowerAnswer(NamedTuple):
    # None when the BMC could not be asked, or did not obey.
    is_on: bool | None
    # The server's serial number for `evidence`, or else what went wrong.
    text: str = ""


class Power(Protocol):
    """A BMC can take minutes, and other nodes' jobs must not wait for it. `number` tells requests apart."""

    def start(self, name: str, action: PowerAction, number: int) -> None:
        """Does nothing if this request has been started already."""

    def answer(self, name: str, action: PowerAction, number: int) -> PowerAnswer | None:
        """None until the request has ended."""


class Outside(Protocol):
    def silent(self, names: Collection[str]) -> set[str]:
        """Those whose kernel, scheduler daemon and SSH all give no answer."""

    def store(self, record: Record) -> None:
        """Raises OSError if it cannot."""

    def log(self, node: str, event: str, text: str) -> None: ...

    def page(self, text: str) -> bool:
        """False if the call did not get through."""


class World(NamedTuple):
    settings: Settings
    targets: Mapping[str, Target]
    scheduler: Scheduler
    power: Power
    outside: Outside

    def is_many(self, count: int) -> bool:
        """Whether so many nodes with one fault point to a cause that they share."""
        return count >= self.settings["many_nodes"] or (count >= 2 and count * 100 >= len(self.targets) * MANY_PERCENT)
