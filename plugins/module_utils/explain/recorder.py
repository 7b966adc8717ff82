"""The recorder on each node. It tells the controller what each job's GPUs did, and which faults the job met.

It reads only what the health agent and Slurm's hooks have written, and changes nothing on the node.
"""

from __future__ import annotations

import json
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..disk import write_atomically
from ..errors import Refusal
from ..health import agent
from ..health.config import Config, load_config
from . import dossier, messages
from .watch import Watch, samples_in

RUN = Path("/run/railyard-recorder")
LONGEST_PAUSE_SECONDS = 60
# While the controller is away, at most this many ended runs wait.
MOST_WATCHES = 10_000
DOSSIER_SECONDS = 6 * 3600
Send = Callable[[messages.Message], None]


class Recorder:
    def __init__(self, config: Config, folder: Path, verdict: Path, gpu_state: Path) -> None:
        self._config, self._folder, self._verdict, self._gpu_state = config, folder, verdict, gpu_state
        # The sender has a thread of its own, so that a silent controller cannot delay the sight of a fault.
        self._lock = threading.Lock()
        self._sampled_at, self._saved = 0.0, b""
        self.watches: list[Watch] = []
        with suppress(OSError, ValueError, TypeError):
            self.watches = [Watch(**each) for each in json.loads((folder / "watches.json").read_bytes())]

    def look(self, now: float) -> None:
        with self._lock:
            self._take_hooks(now)
            if self.watches:
                self._take_samples()
                self._take_verdict(now)
            if (state := json.dumps([asdict(each) for each in self.watches]).encode()) != self._saved:
                with suppress(OSError):
                    write_atomically(self._folder / "watches.json", state)
                    self._saved = state

    def _take_hooks(self, now: float) -> None:
        """The prolog and the epilog each leave a file of one line."""
        for written, path in sorted((path.stat().st_mtime, path) for path in self._folder.glob("*.hook")):
            line = path.read_text(errors="replace")
            if not line.endswith("\n") and now - written < LONGEST_PAUSE_SECONDS:
                continue
            path.unlink()
            kind, job, start, gpus = [*line.split(), "", "", "", ""][:4]
            for watch in self.watches:
                if watch.job == job and not watch.ended:
                    watch.ended = written
            if kind == "prolog" and job.isdecimal():
                numbers = self._config["gpu_numbers"]
                held = [bus_id for bus_id, number in numbers.items() if str(number) in gpus.split(",")]
                began = int(start) if start.isdecimal() else int(written)
                self.watches.append(Watch(job, began, written, held, len(held) == len(numbers)))
        if len(self.watches) > MOST_WATCHES:
            self.watches.remove(next((each for each in self.watches if each.ended), self.watches[0]))

    def _take_samples(self) -> None:
        with suppress(OSError):
            if (taken := self._gpu_state.stat().st_mtime) != self._sampled_at:
                samples, self._sampled_at = samples_in(self._gpu_state.read_text()), taken
                for watch in self.watches:
                    watch.add_samples(samples, taken)

    def _take_verdict(self, now: float) -> None:
        try:
            last = json.loads(self._verdict.read_bytes())
            verdict, checked_at, failing = str(last["verdict"]), float(last["time"]), list(last["faults"])
        except (OSError, ValueError, TypeError, KeyError):
            verdict, checked_at, failing = "unknown", 0, []
        for watch in self.watches:
            watch.add_faults(failing, now)
            watch.add_round(verdict, checked_at, now)

    def report(self, send: Send, now: float) -> None:
        """Raises Refusal when the ledger does not take a report, which then stays due."""
        for watch in list(self.watches):
            with self._lock:
                if not watch.is_due(now):
                    continue
                message, watch.has_news = json.loads(json.dumps(watch.report())), False
            try:
                send(message)
            except Refusal:
                watch.has_news = True
                raise
            with self._lock:
                watch.reported_age = now - watch.began
                if message["afterwards"] and watch in self.watches:
                    self.watches.remove(watch)


def _keep_trying(work: Callable[[], None]) -> None:
    pause = 1.0
    while True:
        try:
            work()
            pause = 1
        except (Refusal, OSError) as error:
            if pause == 1:
                print(f"{error} It is tried again.", flush=True)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        time.sleep(pause * random.uniform(0.8, 1))


def _dossier_sender(config: Config, send: Send) -> Callable[[], None]:
    sent: list[Any] = []

    def send_if_changed() -> None:
        state = [dossier.signs_of_change(), time.monotonic() // DOSSIER_SECONDS]
        if state != sent:
            send({"kind": "node", **dossier.collect(config)})
            sent[:] = state

    return send_if_changed


def main() -> str:
    try:
        settings = messages.load_settings()
    except Refusal as error:
        return str(error)
    config = load_config()[0]
    recorder = Recorder(config, RUN, agent.VERDICT, agent.GPU_STATE)

    def send(message: messages.Message) -> None:
        messages.send(settings, {"node": config["name"], **message})

    jobs = (lambda: recorder.report(send, time.time()), _dossier_sender(config, send))
    threads = [threading.Thread(target=_keep_trying, args=(work,), daemon=True) for work in jobs]
    for thread in threads:
        thread.start()
    while all(thread.is_alive() for thread in threads):
        recorder.look(time.time())
        time.sleep(1)
    return "A part of the recorder has stopped."
