"""Railyard's health agent."""

from __future__ import annotations

import argparse
import json
import os
import random
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import metrics, programs
from ..disk import write_atomically
from ..errors import Refusal
from ..scheduler import choice
from ..verdicts import EXIT_STATUS, LEVELS, Result, findings, worst
from . import needs, probes
from .checks import run_checks
from .config import Config, keep_as_last_good, load_config
from .history import HISTORY, History
from .kernel_log import Follower
from .node import RUN, LocalNode
from .policy import Policy

KERNEL_LOG = Path("/dev/kmsg")
VERDICT, CLEAR = RUN / "verdict.json", RUN / "clear"
# What nvidia-smi last said. The recorder reads it, and so needs no query of its own.
GPU_STATE = RUN / "gpus.xml"
# The repair service creates this after it has reset the GPUs.
RESET_DONE = RUN / "reset-done"
WATCHFUL_SECONDS = 10
# How long to wait for each answer of the scheduler, in normal work and while the service stops.
ANSWER_SECONDS = 20
SIGN_OFF_SECONDS = 3


def _log_line(text: str) -> None:
    with suppress(OSError):
        print(text, flush=True)


@contextmanager
def _logging_errors(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, Refusal) as error:
        _log_line(f"{failure}: {error}")


class Agent:
    """The rounds have a thread of their own, so that a tool which hangs cannot delay an Xid."""

    def __init__(self, config: Config, own_findings: list[Result]) -> None:
        self._own_findings = list(own_findings)
        try:
            self._history = History(HISTORY)
        except (OSError, Refusal) as error:
            self._own_findings.append(Result("agent", "unknown", f"its history cannot be read ({error})"))
            self._history = History(None)
            # Reboots that are not on record could repeat for ever.
            config = config.copy()
            config["max_reboots"] = 0
        self._config = config
        self._policy = Policy(config, self._history, LocalNode(config["name"], choice.for_own_node(ANSWER_SECONDS)))
        self._log = Follower(KERNEL_LOG, RUN / "xids.json", config["drain_xids"], config["ignore_xids"])
        self._observations = probes.Observations(config, self._log)
        self._round: tuple[float, list[Result]] = (0.0, [])
        self._logged: list[Result] = []
        self._handled: tuple[float, list[Result]] | None = None
        self._handled_at = 0.0

    def run(self) -> None:
        threading.Thread(target=self._run_rounds, daemon=True).start()
        while True:
            self.look()
            time.sleep(1)

    def check(self) -> None:
        """Runs one round of the periodic checks."""
        this_round = probes.Round(self._config, self._observations)
        results = run_checks(this_round, continuous=False)
        # The ports' counters are metrics too, even when their checks are skipped.
        with suppress(Exception):
            this_round.results_of(probes.fabric_ports)
        self._round = (time.time(), results)
        if xml := self._observations.take_gpu_state():
            with suppress(OSError):
                write_atomically(GPU_STATE, xml.encode())

    def look(self) -> None:
        """Runs the continuous checks, and acts on their results and on those of the last round."""
        if CLEAR.exists():
            with _logging_errors(f"{CLEAR} is not obeyed"):
                CLEAR.unlink()
                self._log.forget()
                self._history.add(time.time(), "clear", [], "an administrator cleared it")
                self._policy.watchful, self._handled = True, None
        if RESET_DONE.exists():
            self._log.forget_gpus()
            with _logging_errors(f"{RESET_DONE} cannot be removed"):
                RESET_DONE.unlink()
        checked_at, results = self._round
        continuous = run_checks(probes.Round(self._config, self._observations), continuous=True)
        results = results + continuous + self._own_findings
        is_sick = worst(results) == "fail"
        # A drain that could not be placed is tried again, even while a round hangs.
        is_due = is_sick and time.monotonic() - self._handled_at > WATCHFUL_SECONDS
        if ((checked_at, results) != self._handled or is_due) and (checked_at or is_sick):
            self._handle(results, checked_at)
            self._handled, self._handled_at = (checked_at, results), time.monotonic()

    def _run_rounds(self) -> None:
        while True:
            self.check()
            time.sleep(min(self._config["interval"], WATCHFUL_SECONDS))
            if not self._policy.watchful:
                # Spread out, so that a cluster's nodes do not all ask the file server at once.
                time.sleep(max(0, self._config["interval"] - WATCHFUL_SECONDS) * random.uniform(0.8, 1))

    def _handle(self, results: list[Result], checked_at: float) -> None:
        """Acts first and writes the verdict and metrics afterwards, so that a full disk cannot prevent a drain."""
        with _logging_errors("The next round tries again"):
            self._policy.firmware = self._observations.firmware
            self._policy.step(results, time.time())
        results = results + self._policy.withheld
        if (found := findings(results)) != self._logged:
            _log_line("; ".join(f"{result.level}: {result}" for result in found) or "all checks pass")
            self._logged = found
        verdict = {"time": checked_at, "verdict": worst(results), "findings": [str(result) for result in found]}
        # For the repair service.
        verdict["failing"] = sorted({result.check for result in found if result.level == "fail"})
        verdict["to_mend"] = [{"text": str(result), "gpus": result.gpus} for result in needs.to_mend(found)]
        # For the recorder.
        verdict["faults"] = [result._asdict() for result in found if result.level == "fail"]
        with _logging_errors(f"{VERDICT} cannot be written"):
            try:
                write_atomically(VERDICT, json.dumps(verdict).encode(), 0o644)
            except OSError:
                # An earlier pass must not stand.
                VERDICT.unlink(missing_ok=True)
                raise
        with _logging_errors("The metrics cannot be written"):
            metrics.publish("health", self._samples(results, checked_at))

    def _samples(self, results: list[Result], checked_at: float) -> list[metrics.Sample]:
        samples: list[metrics.Sample] = [("railyard_health_checked_timestamp_seconds", {}, checked_at)]
        for check in sorted({result.check for result in results}):
            own = [result for result in results if result.check == check]
            samples.append(("railyard_health_level", {"check": check}, LEVELS.index(worst(own))))
            for result in findings(own)[:1]:
                level = "shared" if check in self._policy.widespread else result.level
                samples.append(("railyard_health_finding", {"check": check, "level": level, "text": str(result)}, 1))
        for name, port in self._observations.ports.items():
            values = {"up": port.state == "ACTIVE", "gbps": port.gbps}
            values |= {
                f"{key}_total": getattr(port, key) for key in ("downs", "errors", "sent_bytes", "received_bytes")
            }
            samples += [(f"railyard_port_{key}", {"port": name}, value) for key, value in values.items()]
        seconds = self._observations.mount_seconds
        return samples + [("railyard_mount_answer_seconds", {"path": path}, seconds[path]) for path in seconds]


def show_verdict(config: Config, wait: int) -> int:
    """Prints the last verdict, and returns its exit status. With `wait`, it waits that long for a new one to pass."""
    oldest = time.time() - (0 if wait else 3 * (config["interval"] + config["tool_timeout"]))

    def read() -> tuple[str, list[str]]:
        with suppress(OSError, ValueError, TypeError, KeyError):
            last = json.loads(VERDICT.read_bytes())
            if last["time"] > oldest and last["verdict"] in LEVELS:
                return last["verdict"], last["findings"]
        return "unknown", [f"the agent is silent, or cannot write {VERDICT}"]

    programs.wait_for(lambda: EXIT_STATUS[read()[0]] == 0, wait)
    verdict, lines = read()
    print(verdict, *lines, sep="\n- ")
    return EXIT_STATUS[verdict]


def show_history() -> int | str:
    try:
        entries = History(HISTORY).entries
    except (OSError, Refusal) as error:
        return str(error)
    for entry in entries:
        print(time.strftime("%F %T", time.localtime(entry["time"])), f"{entry['event']:<6}", entry["reason"])
    return 0


def sign_off(config: Config) -> None:
    """Runs when the agent stops. The prolog lets jobs in again and the note is removed, but a drain stays."""
    node = LocalNode(config["name"], choice.for_own_node(SIGN_OFF_SECONDS))
    node.refuse_jobs(None)
    with _logging_errors("The scheduler keeps the agent's last note"):
        node.publish_note("")


def main() -> int | str:
    parser = argparse.ArgumentParser(prog="railyard-health", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("run", help="check for ever, as the service does")
    verdict = verbs.add_parser("verdict", help="print the last verdict; exits 1 for fail and 2 for unknown")
    verdict.add_argument("--wait", type=int, default=0, metavar="SECONDS", help="wait for a new one that passes")
    verbs.add_parser("history", help="print this node's drains, returns and reboots")
    verbs.add_parser("clear", help="after a repair or a GPU reset: forget the Xids and strikes so far")
    verbs.add_parser("sign-off", help="take the agent's note away, as the service does when it stops")
    arguments = parser.parse_args()
    config, own_findings = load_config()
    if arguments.verb == "verdict":
        return show_verdict(config, arguments.wait)
    if arguments.verb == "history":
        return show_history()
    if os.geteuid():
        return "That needs root."
    if arguments.verb == "clear":
        write_atomically(CLEAR, b"", 0o644)
        return 0 if programs.wait_for(lambda: not CLEAR.exists(), 60) else "The agent does not run. Start it."
    if arguments.verb == "sign-off":
        sign_off(config)
    else:
        if not own_findings:
            keep_as_last_good(config)
        Agent(config, own_findings).run()
    return 0


if __name__ == "__main__":
    sys.exit(main())
