"""Drives the BMCs in the background. This implements world.Power."""

from __future__ import annotations

import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from . import bmcs, record
from .settings import Target
from .world import PowerAction, PowerAnswer

SWITCH_SECONDS = 120
# So that the boards' capacitors drain.
REST_SECONDS = 10
# More tries with a wrong password could lock the BMC's account.
ATTEMPTS = 2
RETRY_SECONDS = 5


class BackgroundPower:
    def __init__(self, targets: Mapping[str, Target]) -> None:
        self._targets, self._pool = targets, ThreadPoolExecutor(32)
        self._requests: dict[tuple[str, PowerAction], tuple[int, Future[PowerAnswer]]] = {}

    def start(self, name: str, action: PowerAction, number: int) -> None:
        if (name, action) not in self._requests or self._requests[name, action][0] != number:
            self._requests[name, action] = (number, self._pool.submit(carry_out, name, self._targets[name], action))

    def answer(self, name: str, action: PowerAction, number: int) -> PowerAnswer | None:
        request = self._requests.get((name, action))
        if request is None or request[0] != number or not request[1].done():
            return None
        error = request[1].exception()
        return PowerAnswer(None, f"the BMC's answer makes no sense ({error!r})") if error else request[1].result()


def carry_out(name: str, target: Target, action: PowerAction) -> PowerAnswer:
    if not (target["bmc"] and target["password"]):
        return PowerAnswer(None, "it has no BMC or no password: set repair_bmc_type and repair_bmc_password")
    failure = ""
    for attempt in range(ATTEMPTS):
        time.sleep(attempt * RETRY_SECONDS)
        try:
            driver = bmcs.driver(target["bmc"], target["password"])
            if action == "evidence":
                return PowerAnswer(driver.is_on(), _keep_evidence(name, driver))
            return PowerAnswer(driver.is_on() if action == "look" else _switch(driver, action == "on"))
        except Refusal as error:
            failure = " ".join(str(error).rpartition("` failed: ")[2].split())
    return PowerAnswer(None, failure)


def _switch(driver: bmcs.Driver, on: bool) -> bool:
    """Off and on are separate, because IPMI's own cycle leaves a machine off that was off."""
    if driver.is_on() != on:
        driver.switch(on)
        if not programs.wait_for(lambda: driver.is_on() == on, SWITCH_SECONDS, pause=2):
            raise Refusal(f"it is not {'on' if on else 'off'} after {SWITCH_SECONDS} s")
        if not on:
            time.sleep(REST_SECONDS)
    return on


def _keep_evidence(name: str, driver: bmcs.Driver) -> str:
    """Returns the server's serial number. Many BMCs lack that or a log."""
    with suppress(Refusal, OSError):
        write_atomically(record.BMC_LOGS / f"{name}-{time.strftime('%Y%m%dT%H%M%S')}.txt", driver.events().encode())
    with suppress(Refusal):
        return driver.serial()
    return ""
