"""Railyard's health agent."""

from __future__ import annotations

import argparse
import json
import os
import random
import sys
import threading
import time
from pathlib import Path
from typing import Any, cast

from .. import metrics, programs
from ..errors import Refusal
from ..store import write_atomically
from .checks import Checks, Config
from .history import HISTORY, History
from .kernel_log import Follower
from .node import RUN, Node
from .policy import Policy
from .verdicts import EXIT_STATUS, LEVELS, Result, findings, worst

CONFIG = Path("/etc/railyard/health.json")
VERDICT, CLEAR = RUN / "verdict.json", RUN / "clear"
WATCHFUL_SECONDS = 10


class Agent:
    """The rounds have a thread of their own, so that a tool which hangs cannot delay an Xid."""

    def __init__(self, config: Config) -> None:
        self._config, self._checks, self._history = config, Checks(config), History(HISTORY)
        self._policy = Policy(config, self._history, Node(config["name"]))
        self._log = Follower(Path("/dev/kmsg"), RUN / "xids.json", config["drain_xids"], config["ignore_xids"])
        self._round: tuple[float, list[Result]] = (0.0, [])
        self._said: list[Result] = []

    def run(self) -> None:
        threading.Thread(target=self._run_rounds, daemon=True).start()
        handled = None
        while True:
            if CLEAR.exists():
                self._log.forget()
                self._history.add(time.time(), "clear", [], "an administrator cleared it")
                self._policy.watchful, handled = True, None
                CLEAR.unlink()
            checked_at, results = self._round
            results = results + (self._log.results() if self._config["gpus"] else [])
            results = [result for result in results if result.check not in self._config["skip"]]
            if (checked_at, results) != handled and (checked_at or worst(results) == "fail"):
                self._handle(results, checked_at)
                handled = (checked_at, results)
            time.sleep(1)

    def _run_rounds(self) -> None:
        while True:
            try:
                results = self._checks.run()
            except Exception as error:  # A fault in one check must be an alert, and not the end of all rounds.
                results = [Result("agent", "unknown", f"the checks broke ({error!r})")]
            self._round = (time.time(), results)
            time.sleep(min(self._config["interval"], WATCHFUL_SECONDS))
            if not self._policy.watchful:
                # Spread out, so that a cluster's nodes do not all ask the file server at once.
                time.sleep(max(0, self._config["interval"] - WATCHFUL_SECONDS) * random.uniform(0.8, 1))

    def _handle(self, results: list[Result], checked_at: float) -> None:
        if (found := findings(results)) != self._said:
            print("; ".join(f"{result.level}: {result}" for result in found) or "all checks pass", flush=True)
            self._said = found
        verdict = {"time": checked_at, "verdict": worst(results), "findings": [str(result) for result in found]}
        write_atomically(VERDICT, json.dumps(verdict).encode(), 0o644)
        try:
            self._policy.step(results, time.time())
        except Refusal as error:
            print(f"The next round tries again: {error}", flush=True)
        metrics.publish("health", self._samples(results, checked_at))

    def _samples(self, results: list[Result], checked_at: float) -> list[metrics.Sample]:
        samples: list[metrics.Sample] = [("railyard_health_checked_timestamp_seconds", {}, checked_at)]
        for check in sorted({result.check for result in results}):
            own = [result for result in results if result.check == check]
            samples.append(("railyard_health_level", {"check": check}, LEVELS.index(worst(own))))
            for result in findings(own)[:1]:
                level = "shared" if check in self._policy.widespread else result.level
                samples.append(("railyard_health_finding", {"check": check, "level": level, "text": str(result)}, 1))
        for name, port in self._checks.ports.items():
            values = {"up": port.state == "ACTIVE", "gbps": port.gbps}
            values |= {
                f"{key}_total": getattr(port, key) for key in ("downs", "errors", "sent_bytes", "received_bytes")
            }
            samples += [(f"railyard_port_{key}", {"port": name}, value) for key, value in values.items()]
        seconds = self._checks.mount_seconds
        return samples + [("railyard_mount_answer_seconds", {"path": path}, seconds[path]) for path in seconds]


def show_verdict(config: Config, wait: int) -> int:
    """With `wait`, only a round that ends after now counts, and it waits for one that passes."""
    oldest = time.time() - (0 if wait else 3 * (config["interval"] + config["tool_timeout"]))

    def read() -> tuple[str, list[str]]:
        last: dict[str, Any] = json.loads(VERDICT.read_text()) if VERDICT.exists() else {"time": 0}
        return (last["verdict"], last["findings"]) if last["time"] > oldest else ("unknown", ["the agent is silent"])

    programs.wait_for(lambda: EXIT_STATUS[read()[0]] == 0, wait)
    verdict, lines = read()
    print(verdict, *lines, sep="\n- ")
    return EXIT_STATUS[verdict]


def main() -> int | str:
    parser = argparse.ArgumentParser(prog="railyard-health", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("run", help="check for ever, as the service does")
    verdict = verbs.add_parser("verdict", help="print the last verdict; exits 1 for fail and 2 for unknown")
    verdict.add_argument("--wait", type=int, default=0, metavar="SECONDS", help="wait for a new one that passes")
    verbs.add_parser("history", help="print this node's drains, returns and reboots")
    verbs.add_parser("clear", help="after a repair or a GPU reset: forget the Xids and strikes so far")
    arguments, config = parser.parse_args(), cast(Config, json.loads(CONFIG.read_text()))
    if arguments.verb == "verdict":
        return show_verdict(config, arguments.wait)
    if arguments.verb == "history":
        for entry in History(HISTORY).entries:
            print(time.strftime("%F %T", time.localtime(entry["time"])), f"{entry['event']:<6}", entry["reason"])
    elif os.geteuid():
        return "That needs root."
    elif arguments.verb == "clear":
        write_atomically(CLEAR, b"", 0o644)
        return 0 if programs.wait_for(lambda: not CLEAR.exists(), 60) else "The agent does not run. Start it."
    else:
        Agent(config).run()
    return 0


if __name__ == "__main__":
    sys.exit(main())
