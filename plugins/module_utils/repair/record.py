"""What the repair service remembers. It is stored before the service acts on it, so the service can be killed."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..disk import write_atomically
from ..errors import Refusal

FORMAT = 1
HOME = Path("/var/lib/railyard-repair")
RECORD, EVENTS, RETRIES = HOME / "record.json", HOME / "events.jsonl", HOME / "retries"
# What a node keeps of its own faults, and what the controller keeps of dead nodes.
EVIDENCE, BMC_LOGS = HOME / "evidence", HOME / "bmc-logs"


@dataclass
class Case:
    """One node, from its fault until it returns or somebody takes it over."""

    fault: str
    # The same for all nodes with this fault.
    kind: str
    opened: float
    # The remedies that are still to try, the mildest first.
    remedies: list[str]
    is_dead: bool = False
    # Many nodes got this fault at once.
    is_shared: bool = False
    # The scheduler has shown the service's own reason for this node.
    is_held: bool = False
    # One of orders.NODE_STEPS, or waiting, power-off, power-on, person or return.
    step: str = "evidence"
    order: int = 0
    step_began: float = 0
    node_has_started: bool = False
    # It counts towards repair_max_nodes.
    has_place: bool = False
    tried: list[str] = field(default_factory=list)
    part: str = ""
    last_failure: str = ""
    # Why a person is needed.
    trouble: str = ""
    is_called_in: bool = False
    # How often it is still tested by itself, when a person has made the fault go away.
    retests: int = 3
    awaits_mending: bool = False


@dataclass
class Move:
    """One job that a fault has hit."""

    node: str
    fault: str
    began: float
    # Tells the run that was hit from the next one.
    job_started: float
    node_is_dead: bool
    # Why the job is only told, and not moved.
    obstacle: str = ""
    is_past_limit: bool = False
    is_told: bool = False
    is_first: bool = False
    # Sound nodes that are fenced until the job can start again.
    kept: list[str] = field(default_factory=list)


@dataclass
class Record:
    cases: dict[str, Case] = field(default_factory=dict)
    moves: dict[str, Move] = field(default_factory=dict)
    last_order: int = 0
    # The times of each node's faults, and of each job's moves.
    failures: dict[str, list[float]] = field(default_factory=dict)
    requeues: dict[str, list[float]] = field(default_factory=dict)
    # Each node's GPU hours in use. Older hours count less.
    work: dict[str, float] = field(default_factory=dict)
    work_counted: float = 0
    # Nodes that fell silent together. Each is left alone until it answers again.
    cut_off: list[str] = field(default_factory=list)
    # The subjects that a person has been called about.
    paged: list[str] = field(default_factory=list)


def as_bytes(record: Record) -> bytes:
    content = asdict(record)
    return json.dumps({"format": FORMAT, "sha256": _checksum(content), "content": content}).encode()


def from_bytes(data: bytes) -> Record:
    fix = "Move it away to start afresh. Nodes that were in repair then wait for a person."
    try:
        stored = json.loads(data)
        if stored["format"] > FORMAT:
            raise Refusal(f"{RECORD} has format {stored['format']}, from a newer Railyard. Run that one's site.")
        content = stored["content"]
        if stored["sha256"] != _checksum(content):
            raise ValueError("checksum")
        cases = {name: Case(**case) for name, case in content["cases"].items()}
        moves = {job: Move(**move) for job, move in content["moves"].items()}
        return Record(**content | {"cases": cases, "moves": moves})
    except (ValueError, TypeError, KeyError, RecursionError):
        raise Refusal(f"{RECORD} is damaged, so nothing is repaired. {fix}") from None


def load() -> Record:
    return from_bytes(RECORD.read_bytes()) if RECORD.exists() else Record()


def store(data: bytes) -> None:
    write_atomically(RECORD, data, 0o644)


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
