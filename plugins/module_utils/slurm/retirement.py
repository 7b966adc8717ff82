"""The sacctmgr commands that end what is no longer declared, without stranding a job."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

from .accounting import DEFAULT_ACCOUNT, Database, Steps

# The comment on an association that Railyard closed. A limit that an administrator set is never lifted.
CLOSED = "closed by railyard"
Entries = list[dict[str, Any]]


class Owned(NamedTuple):
    """What Railyard created, and those of its QOS that it closed to new jobs."""

    accounts: frozenset[str] = frozenset()
    qos: frozenset[str] = frozenset()
    closed_qos: frozenset[str] = frozenset()


class JobUse(NamedTuple):
    user: str
    account: str
    qos: str


def claim(recorded: Owned | None, qos: Entries, accounts: Entries, now: Database) -> Owned:
    """What Railyard owns after this run. Without a record, all that is declared counts as created by Railyard."""
    had_accounts, had_qos = (_accounts(now), _qos(now)) if recorded else (set(), set())
    before = recorded or Owned()
    return Owned(
        ((before.accounts & had_accounts) | (_names(accounts) - had_accounts)) - {DEFAULT_ACCOUNT},
        ((before.qos & had_qos) | (_names(qos) - had_qos)) - {"normal"},
        before.closed_qos & had_qos,
    )


def retired_accounts(owned: Owned, accounts: Entries) -> frozenset[str]:
    return owned.accounts - _names(accounts)


def keep_qos_in_use(accounts: Entries, now: Database, jobs: Collection[JobUse]) -> tuple[Entries, list[str]]:
    """Lets accounts keep each QOS that their jobs use, or those jobs would never start. Also returns what waits."""
    allowed = {row["Account"]: row["QOS"].split(",") for row in now.associations if not row["User"]}
    in_use = {(job.account, job.qos) for job in jobs}
    kept, pending = [], []
    for account in accounts:
        name = account["name"]
        used = [qos for qos in allowed.get(name, []) if (name, qos) in in_use and qos not in account["qos"]]
        used = [] if account.get("open") else used
        kept.append(account | {"qos": [*account["qos"], *used]})
        pending += [f"account {name} loses the QOS {qos} once its jobs in that have ended" for qos in used]
    return kept, pending


def closing_commands(now: Database, leaving: Collection[tuple[str, str]], locked: Collection[str]) -> list[list[str]]:
    """Closes leaving and locked associations to new jobs, or a job that resubmits itself would keep one for ever."""
    rows = {(row["User"], row["Account"]): row for row in now.associations if row["User"]}
    commands = []
    for (user, account), row in sorted(rows.items()):
        modify = ["modify", "user", "where", f"Name={user}", f"Account={account}", "set"]
        if user in locked or (user, account) in leaving:
            if row["GrpSubmitJobs"] != "0":
                commands.append([*modify, "GrpSubmitJobs=0", f"Comment={CLOSED}"])
        elif row["Comment"] == CLOSED:
            commands.append([*modify, "GrpSubmitJobs=-1", "Comment="])
    return commands


def account_removals(retired: Collection[str], now: Database, jobs: Collection[JobUse]) -> tuple[list[str], list[str]]:
    """Returns the accounts that can go, children first, and what waits. `now` is after the users have left."""
    parents = {row["Account"]: row["ParentName"] for row in now.associations if not row["User"]}
    in_use = {job.account for job in jobs} | {row["Account"] for row in now.associations if row["User"]}
    removed = []
    while leaves := sorted((parents.keys() & retired) - in_use - set(parents.values())):
        removed += leaves
        parents = {name: parent for name, parent in parents.items() if name not in leaves}
    waiting = sorted(parents.keys() & retired)
    return removed, [f"account {name} goes once it has no jobs and no accounts below it" for name in waiting]


def qos_steps(
    owned: Owned, qos: Entries, now: Database, jobs: Collection[JobUse], others_use: Collection[str]
) -> tuple[Steps, frozenset[str]]:
    """Removes or closes each QOS that is no longer declared. Also returns those that are closed afterwards.

    `others_use` names the QOS of partitions and of other people's accounts, which stay.
    """
    defaults = {row["DefaultQOS"] for row in now.associations}
    in_use = {job.qos for job in jobs} | defaults
    commands, pending, closed, removed = [], [], set(), set()
    for name in sorted((owned.qos & _qos(now)) - _names(qos)):
        if name in others_use:
            pending.append(f"QOS {name} goes once no partition, other cluster or undeclared account uses it")
        elif name in in_use:
            closed.add(name)
            pending.append(f"QOS {name} goes once its jobs have ended, and it is nobody's default")
        else:
            removed.add(name)
            commands.append(["delete", "qos", "where", f"Name={name}"])
    for row in now.qos:
        modify = ["modify", "qos", "where", f"Name={row['Name']}", "set"]
        if row["Name"] in closed and row["GrpSubmitJobs"] != "0":
            commands.append([*modify, "GrpSubmitJobs=0"])
        elif row["Name"] in owned.closed_qos - closed - removed and row["GrpSubmitJobs"] == "0":
            commands.append([*modify, "GrpSubmitJobs=-1"])
    return Steps(commands, pending), frozenset(closed)


def qos_of_others(now: Database, own_accounts: Collection[str]) -> set[str]:
    rows = (row for row in now.associations if row["Account"] not in own_accounts)
    return {name for row in rows for name in row["QOS"].split(",")}


def foreseen(now: Database, commands: list[list[str]]) -> Database:
    """For check mode: the database as far as the given commands change what the removals look at."""
    rows = now.associations
    for verb, kind, *words in commands:
        given = dict(word.split("=", 1) for word in words if "=" in word)
        if (verb, kind) == ("delete", "user"):
            rows = [row for row in rows if (row["User"], row["Account"]) != (given["Name"], given["Account"])]
        elif (verb, kind) == ("delete", "account"):
            rows = [row for row in rows if row["Account"] != given["Name"]]
        elif (verb, kind) == ("modify", "account"):
            moved = {"ParentName": given.get("Parent"), "DefaultQOS": given.get("DefaultQOS")}
            news = {key: value for key, value in moved.items() if value}
            rows = [row | news if row["Account"] == given["Name"] else row for row in rows]
    return now._replace(associations=rows)


def _names(entries: Entries) -> frozenset[str]:
    return frozenset(entry["name"] for entry in entries)


def _accounts(now: Database) -> set[str]:
    return {row["Account"] for row in now.associations}


def _qos(now: Database) -> set[str]:
    return {row["Name"] for row in now.qos}
