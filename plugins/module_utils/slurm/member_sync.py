"""The program railyard-members, which keeps accounts in step with their Unix groups between runs of site.yml."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypedDict, cast

from ..disk import write_atomically
from ..errors import Refusal
from ..record_files import read_checked
from ..store import Store
from . import accounting, group_members, retirement
from .database import Session

FILE, FORMAT = "group-accounts.json", 1
FIELDS = {"cluster": str, "accounts": list, "locked": list, "most_leavers": int}
# What the last round could not do, for the playbook status.
DOUBTS = Path("/run/railyard-members.txt")


class Declaration(TypedDict):
    format: int
    cluster: str
    # Only those that list a group, each with its name and users.
    accounts: list[dict[str, Any]]
    locked: list[str]
    most_leavers: int


def declare(cluster: str, accounts: list[dict[str, Any]], locked: list[str], most_leavers: int) -> Declaration:
    with_groups = [{"name": a["name"], "users": a["users"]} for a in accounts if group_members.groups_of(a)]
    return Declaration(format=FORMAT, cluster=cluster, accounts=with_groups, locked=locked, most_leavers=most_leavers)


def save(store: Path, declaration: Declaration) -> None:
    path, data = store / FILE, (json.dumps(declaration, indent=1) + "\n").encode()
    if not declaration["accounts"]:
        path.unlink(missing_ok=True)
        DOUBTS.unlink(missing_ok=True)
    elif not (path.exists() and path.read_bytes() == data):
        write_atomically(path, data)


def expand(
    session: Session, accounts: list[dict[str, Any]], locked: Collection[str], most_leavers: int
) -> group_members.Expansion:
    """Also cancels the queued jobs of those who leave. That comes before they are closed, so a kill cannot skip it."""
    rows = [row for row in session.now.associations if row["User"] and row["Comment"] != retirement.CLOSED]
    current = {(row["User"], row["Account"]) for row in rows}
    expansion = group_members.expand(accounts, group_members.look_up(accounts), current, locked, most_leavers)
    if expansion.leavers:
        waiting = [job for job in session.jobs() if job.is_waiting]
        session.cancel_waiting([job for job in waiting if (job.use.user, job.use.account) in expansion.leavers])
    return expansion


def synchronise(declaration: Declaration) -> list[str]:
    """Changes memberships and nothing else. Returns the doubts."""
    session = Session(declaration["cluster"], print)
    existing = {row["Account"] for row in session.now.associations}
    declared = [account for account in declaration["accounts"] if account["name"] in existing]
    accounts, _, doubts = expand(session, declared, declaration["locked"], declaration["most_leavers"])
    busy = {(job.use.user, job.use.account) for job in session.jobs()}
    session.run(accounting.membership_steps(accounts, session.now, busy, ()).commands)
    names = {account["name"] for account in accounts}
    own = session.now._replace(associations=[row for row in session.now.associations if row["Account"] in names])
    session.run(retirement.closing_commands(own, accounting.leavers(accounts, own, ()), declaration["locked"]))
    return doubts


def status_lines() -> list[str]:
    return [f"Accounts from groups: {line}" for line in DOUBTS.read_text().splitlines()] if DOUBTS.exists() else []


def main() -> int:
    store = Store()
    try:
        with store.locked():
            path = store.directory / FILE
            if store.restoring.exists() or not path.exists():
                return 0
            doubts = synchronise(cast(Declaration, read_checked(path, FIELDS, "Run site.yml, which writes it again.")))
    except Refusal as error:
        doubts = [" ".join(str(error).split())]
    report = "".join(f"{line}\n" for line in doubts)
    write_atomically(DOUBTS, report.encode(), 0o644)
    sys.stderr.write(report)
    return 1 if doubts else 0
