"""What a vendor would ask of a node. The controller keeps a copy, since a dead or redeployed node tells nothing."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from typing import Any, TypedDict

from .. import programs
from ..errors import Refusal
from ..hardware import identity, nvidia_smi
from ..hardware.identity import Identity
from ..health import agent, kernel_signs, xids
from ..health.config import Config
from ..health.history import HISTORY, Entry, History
from .redaction import redact

# These keep a dossier within what munge can carry.
KEPT_LINES, KEPT_ENTRIES, LINE_LENGTH, XML_LENGTH = 200, 100, 500, 300_000


class Dossier(TypedDict):
    time: float
    identity: Identity
    findings: list[str]
    history: list[Entry]
    log_lines: list[str]
    nvidia_smi: str


def collect(config: Config, xml: str | None = None) -> Dossier:
    """Without `xml` it takes the agent's last answer of nvidia-smi, and so never touches a GPU."""
    if xml is None:
        xml = agent.GPU_STATE.read_text() if agent.GPU_STATE.exists() else ""
    facts = programs.run(["sh", "-c", identity.SCRIPT, "sh", config["sysfs"]]).stdout
    history: list[Entry] = []
    with suppress(OSError, Refusal):
        history = History(HISTORY).entries[-KEPT_ENTRIES:]
    return Dossier(
        time=time.time(),
        identity=identity.parse(facts, xml),
        findings=list(_verdict().get("findings", ["no health agent has given a verdict"])),
        history=history,
        log_lines=fault_lines(kernel_log()),
        nvidia_smi=nvidia_smi.without_noise(xml)[:XML_LENGTH],
    )


def kernel_log() -> str:
    """The journal also has earlier boots. Where it has no kernel messages, the kernel itself still has some."""
    journal = ["journalctl", "_TRANSPORT=kernel", "--quiet", "--no-pager", "--output=short-iso", "--lines=100000"]
    ring = ["dd", f"if={agent.KERNEL_LOG}", "iflag=nonblock", "bs=8192", "count=100000", "status=none"]
    return programs.run(journal).stdout or programs.run(ring, 10).stdout


def fault_lines(log: str) -> list[str]:
    words = ("Xid", "NVRM", *kernel_signs.KEYWORDS)
    likely = (line[:LINE_LENGTH] for line in log.split("\n") if any(word in line for word in words))
    events = ((line, xids.parse(line)) for line in likely)
    # A faulty program can log thousands of Xids, which must not crowd out the one that matters.
    found = [line for line, xid in events if (xids.judge(xid).level != "pass" if xid else kernel_signs.parse(line))]
    return [redact(line) for line in found[-KEPT_LINES:]]


def signs_of_change() -> list[Any]:
    verdict = _verdict()
    history = HISTORY.stat().st_mtime if HISTORY.exists() else 0
    return [verdict.get("verdict"), verdict.get("failing"), history, agent.GPU_STATE.exists()]


def _verdict() -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(agent.VERDICT.read_bytes()))
    return {}
