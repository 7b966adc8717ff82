"""Joins what a node and the controller know into one archive, and a summary for a vendor's ticket."""

from __future__ import annotations

import io
import json
import tarfile
import time
from collections.abc import Mapping
from typing import Any

from ..errors import Refusal
from ..hardware import identity
from . import node_files, words
from .evidence import Evidence
from .node_files import NodeFile
from .redaction import redact

FORMAT = 1
SHOWN_LINES = 12


def utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))


def contents(host: str, of_node: Evidence | None, of_controller: Evidence | None, now: float) -> dict[str, str]:
    """The archive's files. None stands for a host that could not be asked."""
    if not (of_node or of_controller):
        raise Refusal(f"Neither {host} nor the controller could be asked. See the errors above, and run this again.")
    gap = "The controller could not be asked, so tests, repairs and earlier parts are missing."
    nothing: Evidence = {
        "node": host,
        "state": "",
        "copy": None,
        "repairs": [],
        "tests": [],
        "files": {},
        "gaps": [gap],
    }
    of_controller = of_controller or nothing
    copy: NodeFile | None = of_controller["copy"]
    files, gaps = dict(of_controller["files"]), list(of_controller["gaps"])
    if of_node:
        known = node_files.merged(of_node["dossier"], copy)
        files |= of_node["files"]
        gaps += of_node["gaps"]
    elif copy:
        known = copy
        files["nvidia-smi.xml"] = copy["nvidia_smi"]
        gaps.insert(0, f"The node could not be asked. This is the controller's copy of {utc(copy['time'])}.")
    else:
        cause = f"{of_controller['node']} could not be asked, and the controller has no copy of its records"
        raise Refusal(f"{cause}. Start the node and run this again. With explain_enabled, the controller keeps copies.")
    facts = {key: value for key, value in known.items() if key != "nvidia_smi"}
    facts |= {key: of_controller[key] for key in ("node", "state", "repairs", "tests")}
    facts |= {"format": FORMAT, "time": now, "gaps": gaps}
    facts = _redacted(facts)
    return {"summary.txt": summary(facts), "facts.json": json.dumps(facts, indent=1) + "\n", **files}


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_redacted, value))
    return redact(value) if isinstance(value, str) else value


def summary(facts: Mapping[str, Any]) -> str:
    events = [(each["time"], f"{each['event']}: {each['reason']}") for each in facts["history"]]
    events += [(each["time"], f"repair, {each['event']}: {each['text']}") for each in facts["repairs"]]
    for swap in facts["swaps"]:
        earlier = swap["earlier"].get("serial") or swap["earlier"]["uuid"]
        events.append((swap["time"], f"GPU {swap['bus_id']} is a new part, in place of {earlier}"))
    sections = {
        "Findings": facts["findings"],
        "Parts that the findings or the log name": _named_parts(facts),
        "The fault's lines in the kernel's log": facts["log_lines"][-SHOWN_LINES:],
        "History": [f"{utc(at)} {text[:300]}" for at, text in sorted(events)[-SHOWN_LINES:]],
        "Last acceptance test": [line for test in facts["tests"][-1:] for line in _test_lines(test)],
        "Hardware": identity.lines(facts["identity"]),
        "Gaps in this evidence": facts["gaps"],
    }
    lines = [f"Node {facts['node']}, {utc(facts['time'])}", f"State: {facts['state'] or 'not known'}"]
    for heading, listed in sections.items():
        lines += ["", f"{heading}:", *(f"  {line}" for line in listed or ["none"])]
    return "".join(f"{words.printable(line)}\n" for line in lines)


def _named_parts(facts: Mapping[str, Any]) -> list[str]:
    said = " ".join([*facts["findings"], *facts["log_lines"][-SHOWN_LINES:]]).lower()
    named = {bus_id: gpu for bus_id, gpu in facts["identity"]["gpus"].items() if bus_id.rpartition(".")[0] in said}
    return identity.lines(identity.Identity(server={}, gpus=named, adapters={}))[1:]


def _test_lines(test: Mapping[str, Any]) -> list[str]:
    checks = (f"{check}: {cell['verdict']} {cell['detail']}".strip() for check, cell in test["checks"].items())
    return [test["time"], *checks]


def archive(folder: str, files: Mapping[str, str], now: float) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            data, member = text.encode(errors="replace"), tarfile.TarInfo(f"{folder}/{name}")
            member.size, member.mtime = len(data), int(now)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()
