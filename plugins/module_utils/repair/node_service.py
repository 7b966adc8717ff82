"""The node's part of the repair service. It carries out the controller's orders, each at most once."""

from __future__ import annotations

import json
import random
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..health.config import Config, load_config
from ..scheduler import choice
from ..scheduler.interface import Resource, Scheduler
from . import node_steps, orders
from .record import FORMAT, HOME

LAST_ORDER = HOME / "order.json"
# A boot removes it.
THIS_BOOT = Path("/run/railyard-repair/order-of-this-boot")
BUSY_SECONDS = 2
WAITING_SECONDS = 10
# A healthy node asks the scheduler only this often. That must be well below ladder.PICK_UP_SECONDS.
QUIET_SECONDS = 120
JOB_END_SECONDS = 60


@dataclass
class Progress:
    number: int
    step: str
    progress: str = orders.STARTED
    text: str = ""
    # The services that a reset stops.
    services: list[str] = field(default_factory=list)


class NodeService:
    def __init__(self, config: Config, scheduler: Scheduler) -> None:
        self._config, self._scheduler = config, scheduler
        self._last = _load()
        if self._last and self._last.progress == orders.STARTED:
            self._after_interruption(self._last)

    def look(self) -> float:
        """Carries out a new order, or reports on the last one. Returns the seconds until the next look."""
        if (order := self._order()) is None:
            return QUIET_SECONDS * random.uniform(0.5, 1)
        if self._last and self._last.number == order.number:
            self._report(self._last)
        elif order.step in orders.NODE_STEPS and order.progress == orders.ASKED:
            self._carry_out(Progress(order.number, order.step, text=order.text))
        elif order.progress == orders.STARTED:
            # It has been started, and this node no longer knows how far it got.
            self._last = Progress(order.number, order.step, orders.FAILED, "its record on the node is lost")
        return WAITING_SECONDS if order.step in ("waiting", "person") else BUSY_SECONDS

    def _after_interruption(self, last: Progress) -> None:
        node_steps.start_services(last.services)
        if last.step == "reboot" and THIS_BOOT.exists():
            return  # The shutdown may be under way. If it is not, the controller stops waiting.
        if last.step == "reboot":
            last.progress, last.text = orders.DONE, "it has booted"
        elif last.step == "reset":
            last.progress, last.text = orders.FAILED, "it was interrupted"
        else:
            self._carry_out(last)  # The other steps do no harm when they are repeated.
        with suppress(OSError):
            _store(last)

    def _carry_out(self, work: Progress) -> None:
        self._last = work
        try:
            if work.step == "reset":
                work.services = node_steps.running_gpu_services()
            if work.step == "reboot":
                write_atomically(THIS_BOOT, b"")
            _store(work)
            with suppress(Refusal):
                self._report(work)
            work.progress, work.text = self._take_step(work)
        except (Refusal, OSError) as error:
            work.progress, work.text = orders.FAILED, str(error)
        print(f"{work.step} {work.progress}: {work.text}", flush=True)
        with suppress(OSError):
            _store(work)

    def _take_step(self, work: Progress) -> tuple[str, str]:
        if work.step == "evidence":
            return orders.DONE, node_steps.keep_evidence(self._config)
        if not programs.wait_for(lambda: not self._scheduler.local_work(list(Resource)), JOB_END_SECONDS):
            raise Refusal("a job's processes are still there")
        if work.step == "test":
            return orders.DONE, node_steps.test(self._config)
        node_steps.keep_bug_report()
        # That can take minutes.
        if not self._is_still_ordered(work):
            raise Refusal("the order was withdrawn")
        if work.step == "reset":
            node_steps.reset_gpus(work.services)
            return orders.DONE, "its GPUs were reset"
        programs.output_of(["systemctl", "reboot"])
        return orders.STARTED, work.text

    def _is_still_ordered(self, work: Progress) -> bool:
        return (order := self._order()) is not None and order.number == work.number

    def _order(self) -> orders.Order | None:
        state = self._scheduler.node(self._config["name"])
        return orders.read(state) if state else None

    def _report(self, work: Progress) -> None:
        if (order := self._order()) and order.number == work.number and order.progress != work.progress:
            reply = orders.Order(work.step, work.progress, work.text, work.number)
            self._scheduler.fence([self._config["name"]], reply.reason)


def _load() -> Progress | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        return Progress(**json.loads(LAST_ORDER.read_bytes())["order"])
    return None


def _store(work: Progress) -> None:
    write_atomically(LAST_ORDER, json.dumps({"format": FORMAT, "order": asdict(work)}).encode(), 0o644)


def main() -> None:
    config = load_config()[0]
    service, looked_at, pause = NodeService(config, choice.for_own_node(20)), 0.0, 0.0
    node_steps.note_parts(config)
    while True:
        waited = time.monotonic() - looked_at
        if waited >= pause or (waited >= WAITING_SECONDS and node_steps.health_verdict().failing):
            try:
                pause = service.look()
            except Refusal:
                pause = WAITING_SECONDS
            looked_at = time.monotonic()
        time.sleep(1)


if __name__ == "__main__":
    main()
