"""Watches a job's processes on one node, and prints what they did as one line of JSON. It only reads.

`railyard-job` runs this file's text inside the job, as the job's owner, so it imports nothing of Railyard's.
"""

from __future__ import annotations

import json
import os
import re
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

MARK = "railyard-probe "
FRAMEWORK_RANKS = ("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK")
NCCL_PORT = 28028
NCCL_SECONDS = 12
NCCL_BYTES = 32 * 2**20
Process = dict[str, Any]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""


def job_processes(proc: Path) -> dict[int, Process]:
    """The probe's own step is left out. The cgroup also finds a process that has overwritten its environment."""
    job, step = os.environ["SLURM_JOB_ID"], os.environ["SLURM_STEP_ID"]
    own_group = re.search(r"^\d+:(.*/step_)[^/\n]+", _text(proc / "self/cgroup"), re.MULTILINE)
    found = {}
    for folder in proc.glob("[0-9]*"):
        with suppress(OSError, ValueError, IndexError):  # It has ended meanwhile.
            if folder.stat().st_uid != os.getuid():
                continue
            variables = dict(pair.partition("=")[::2] for pair in _text(folder / "environ").split("\0"))
            is_in_group = own_group and own_group[1] in _text(folder / "cgroup")
            is_probe = int(folder.name) == os.getpid() or variables.get("SLURM_STEP_ID") == step
            if (is_in_group or variables.get("SLURM_JOB_ID") == job) and not is_probe:
                found[int(folder.name)] = _describe(folder, variables)
    return found


def _describe(folder: Path, variables: dict[str, str]) -> Process:
    name, _, rest = _text(folder / "stat").partition("(")[2].rpartition(")")
    fields = rest.split()
    ranks = [int(variables[key]) for key in FRAMEWORK_RANKS if variables.get(key, "").isdecimal()]
    task = variables.get("SLURM_PROCID", "") if "SLURM_STEP_ID" in variables else ""
    return {
        "pid": int(folder.name),
        "name": name,
        "state": fields[0],
        "has_terminal": fields[4] != "0",
        # Its own, and that of the children that have ended.
        "cpu_seconds": sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK"),
        "io_bytes": sum(map(int, re.findall(r"^[rw]char: (\d+)", _text(folder / "io"), re.MULTILINE))),
        "rank": ranks[0] if ranks else None,
        "task": int(task) if task.isdecimal() else None,
        "nccl_port": variables.get("NCCL_RAS_ADDR", "").rpartition(":")[2] or str(NCCL_PORT),
    }


def changes(before: dict[int, Process], after: dict[int, Process]) -> list[Process]:
    """A state counts only if it held both times."""
    result = []
    for pid, now in after.items():
        then = before.get(pid, {"cpu_seconds": 0, "io_bytes": 0, "state": ""})
        used = {key: round(max(0, now[key] - then[key]), 2) for key in ("cpu_seconds", "io_bytes")}
        state = now["state"] if now["state"] == then["state"] else ""
        result.append(
            {key: now[key] for key in ("pid", "name", "rank", "task", "has_terminal")} | used | {"state": state}
        )
    return result


def nccl_address(proc: Path, processes: dict[int, Process]) -> tuple[str, int] | None:
    """Any user can listen on NCCL's port, so it is asked only if one of the job's own processes does."""
    listeners = {}
    for table, loopback in (("tcp6", "::1"), ("tcp", "127.0.0.1")):
        for row in map(str.split, _text(proc / "net" / table).splitlines()[1:]):
            if row[3] == "0A":
                listeners[f"socket:[{row[9]}]"] = (loopback, int(row[1].rpartition(":")[2], 16))
    for pid, process in processes.items():
        with suppress(OSError):
            for link in (proc / str(pid) / "fd").iterdir():
                address = listeners.get(os.readlink(link))
                if address and str(address[1]) == process["nccl_port"] and process["state"] != "T":
                    return address
    return None


def ask_nccl(address: tuple[str, int] | None) -> str:
    """Versions before 2.28.7 refuse JSON, and then answer in text."""
    answer, deadline = b"", time.monotonic() + NCCL_SECONDS
    if address is None:
        return ""
    with suppress(OSError), socket.create_connection(address, NCCL_SECONDS) as link, link.makefile("rb") as replies:
        for command in (b"CLIENT PROTOCOL 2\n", b"TIMEOUT 5\n", b"SET FORMAT json\n"):
            link.sendall(command)
            replies.readline(1000)
        link.sendall(b"VERBOSE STATUS\n")
        while len(answer) < NCCL_BYTES and time.monotonic() < deadline:
            if not (part := replies.read1(2**16)):
                return answer.decode(errors="replace")
            answer += part
    return ""


def main(seconds: float, proc: Path = Path("/proc")) -> None:
    before = job_processes(proc)
    # One node answers for the whole job.
    address = nccl_address(proc, before) if os.environ.get("SLURM_NODEID") == "0" else None
    answers = [ask_nccl(address)]
    time.sleep(seconds)
    answers.append(ask_nccl(address))
    report = {
        "node": os.environ["SLURMD_NODENAME"],
        "addresses": sorted(set(re.findall(r"(\S+)\n +/32 host LOCAL", _text(proc / "net/fib_trie")))),
        "processes": changes(before, job_processes(proc)),
        "nccl": answers,
    }
    # Slurm would mix the nodes' long lines, so each piece is a short line that names its node.
    text = json.dumps(report)
    for offset in range(0, len(text), 700):
        print(f"{MARK}{report['node']} {text[offset : offset + 700]}", flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
