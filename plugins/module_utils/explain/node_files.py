"""The controller's copy of each node's dossier. It outlives the node's disk, and the parts that were swapped."""

from __future__ import annotations

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict, cast

from ..disk import write_atomically
from ..errors import Refusal
from ..hardware import identity
from ..repair import record
from .dossier import KEPT_LINES, Dossier
from .incidents import KnownFault

FORMAT = 1
HOME = Path("/var/lib/railyard-explain")
KEPT_ENTRIES = 1000


class Swap(TypedDict):
    time: float
    bus_id: str
    # The GPU that was there before.
    earlier: identity.Facts


class NodeFile(Dossier):
    format: int
    swaps: list[Swap]


def read(node: str, home: Path = HOME) -> NodeFile | None:
    """None when there is no copy, or a damaged one."""
    path = home / f"nodes/{node}.json"
    with suppress(OSError, ValueError, TypeError, KeyError):
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise Refusal(f"{path} has format {stored['format']}, from a newer Railyard. Use that one.")
        if stored.keys() >= NodeFile.__required_keys__:
            return cast(NodeFile, stored)
    return None


def merged(new: Dossier, old: NodeFile | None) -> NodeFile:
    earlier: Dossier = old or new
    swaps = list(old["swaps"]) if old else []
    for bus_id, facts in earlier["identity"]["gpus"].items():
        present = new["identity"]["gpus"].get(bus_id, facts)
        if any(key in facts and key in present and facts[key] != present[key] for key in ("serial", "uuid")):
            swaps.append(Swap(time=new["time"], bus_id=bus_id, earlier=facts))
    entries = {(entry["time"], entry["event"]): entry for entry in [*earlier["history"], *new["history"]]}
    return NodeFile(
        format=FORMAT,
        time=new["time"],
        identity=identity.with_lost_parts(new["identity"], earlier["identity"]),
        findings=new["findings"],
        history=[entries[key] for key in sorted(entries)][-KEPT_ENTRIES:],
        log_lines=list(dict.fromkeys([*earlier["log_lines"], *new["log_lines"]]))[-KEPT_LINES:],
        nvidia_smi=new["nvidia_smi"] or earlier["nvidia_smi"],
        swaps=swaps,
    )


def store(node: str, new: Dossier, home: Path = HOME) -> None:
    write_atomically(home / f"nodes/{node}.json", json.dumps(merged(new, read(node, home))).encode())


def repair_events(path: Path = record.EVENTS) -> list[dict[str, Any]]:
    events = []
    with suppress(OSError), path.open("rb") as file:
        for line in file:
            with suppress(ValueError, TypeError, KeyError):  # A power cut left it unfinished.
                entry = json.loads(line)
                events.append(
                    {"time": float(entry["time"])} | {key: str(entry[key]) for key in ("node", "event", "text")}
                )
    return events


def known_faults(home: Path = HOME, events: Path = record.EVENTS) -> dict[str, list[KnownFault]]:
    """Empty for anybody but root on the first controller."""
    faults: defaultdict[str, list[KnownFault]] = defaultdict(list)
    with suppress(OSError):
        for path in (home / "nodes").iterdir():
            history = stored["history"] if (stored := read(path.stem, home)) else []
            faults[path.stem] += [
                KnownFault(each["time"], each["reason"]) for each in history if each["event"] == "drain"
            ]
    for event in repair_events(events):
        if event["event"] == "fault":
            faults[event["node"]].append(KnownFault(event["time"], event["text"]))
    return faults
