"""Railyard's repair service, on the controller."""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from .. import metrics, programs
from ..disk import write_atomically
from ..errors import Refusal
from ..scheduler import choice
from . import knock, moves, record, settings
from .policy import Repairer
from .power import BackgroundPower
from .record import Record
from .world import World

ROUND_SECONDS = 2
ANSWER_SECONDS = 20


def say(text: str) -> None:
    with suppress(OSError):
        print(text, flush=True)


class Controller:
    """Implements world.Outside."""

    def __init__(self, targets: Mapping[str, settings.Target], page_command: list[str]) -> None:
        self._targets, self._page_command, self._stored = targets, page_command, b""

    def silent(self, names: Collection[str]) -> set[str]:
        return knock.silent({name: self._targets[name] for name in names})

    def store(self, present: Record) -> None:
        if (data := record.as_bytes(present)) != self._stored:
            record.store(data)
            self._stored = data

    def log(self, node: str, event: str, text: str) -> None:
        say(f"{node}: {event}: {text}")
        entry = {"format": record.FORMAT, "time": time.time(), "node": node, "event": event, "text": text}
        with suppress(OSError), record.EVENTS.open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def page(self, text: str) -> bool:
        if self._page_command and (outcome := programs.run([*self._page_command, text], ANSWER_SECONDS)).status:
            say(f"repair_page_command failed: {outcome.complaint}")
            return False
        self.log("", "page", text)
        return True


def real_world() -> World:
    own, targets = settings.load_settings(), settings.load_targets()
    outside = Controller(targets, own["page_command"])
    return World(own, targets, choice.for_cluster(ANSWER_SECONDS), BackgroundPower(targets), outside)


def publish(calls: Mapping[str, str], present: Record) -> None:
    samples: list[metrics.Sample] = [("railyard_repair_checked_timestamp_seconds", {}, time.time())]
    samples += [("railyard_repair_call", {"subject": subject, "text": text}, 1) for subject, text in calls.items()]
    samples += [
        ("railyard_repair_step", {"slurm_node": name, "step": case.step}, 1) for name, case in present.cases.items()
    ]
    with suppress(OSError):
        metrics.publish("repair", samples)


def run() -> None:
    try:
        world, present = real_world(), record.load()
    except (Refusal, OSError) as error:
        publish({"the service": str(error)}, Record())
        raise
    repairer, complaint = Repairer(world, present), ""
    while True:
        own_calls = {}
        try:
            retries = list(record.RETRIES.glob("*"))
            repairer.run_round(time.time(), [path.name for path in retries])
            for path in retries:
                path.unlink()
            complaint = ""
        except (Refusal, OSError) as error:
            repairer.lose_sight()
            if isinstance(error, OSError):
                own_calls["the service"] = f"Nothing is repaired: {error}"
            if str(error) != complaint:
                say(f"The next round tries again: {(complaint := str(error))}")
        publish(repairer.calls | own_calls, present)
        time.sleep(ROUND_SECONDS)


def show_history(node: str | None) -> None:
    for line in record.EVENTS.read_bytes().splitlines() if record.EVENTS.exists() else []:
        with suppress(ValueError, KeyError, TypeError):  # A line that a power cut left unfinished.
            entry = json.loads(line)
            if node in (None, entry["node"]):
                when = time.strftime("%F %T", time.localtime(entry["time"]))
                print(when, entry["node"] or "-", f"{entry['event']}:", entry["text"])


def retry(node: str) -> None:
    if node not in (cases := record.load().cases) or cases[node].step != "person":
        raise Refusal(f"{node} does not wait for a person. `railyard-repair history {node}` says what happened to it.")
    write_atomically(record.RETRIES / node, b"")
    if not programs.wait_for(lambda: not (record.RETRIES / node).exists(), 60):
        raise Refusal("The service has not taken that up yet. See `systemctl status railyard-repair`.")


def open_spares() -> None:
    scheduler = choice.for_cluster()
    states = scheduler.nodes()
    moves.open_spares(scheduler, list(states), states)


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="railyard-repair", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("run", help="repair for ever, as the service does")
    verbs.add_parser("history", help="print the faults, steps and calls").add_argument("node", nargs="?")
    verbs.add_parser("retry", help="after your own repair: test the node, and return it if it passes").add_argument(
        "node"
    )
    verbs.add_parser("open-spares", help="return the spare nodes to service, as turning repair off does")
    arguments = parser.parse_args()
    try:
        if arguments.verb == "history":
            show_history(arguments.node)
        elif os.geteuid():
            return "That needs root."
        elif arguments.verb == "retry":
            retry(arguments.node)
        elif arguments.verb == "open-spares":
            open_spares()
        else:
            run()
    except (Refusal, OSError) as error:
        return str(error)
    return None


if __name__ == "__main__":
    sys.exit(main())
