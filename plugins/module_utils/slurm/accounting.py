"""The sacctmgr commands that bring QOS, accounts and their users to the declared state."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from typing import Any, NamedTuple

DEFAULT_ACCOUNT = "users"
QOS_FIELDS = ("Name", "Priority", "MaxWall", "MaxJobsPerUser", "MaxTRESPerUser", "MaxTRESPerJob", "GrpTRES")
ASSOCIATION_FIELDS = ("Account", "User", "ParentName", "Fairshare", "GrpTRES", "QOS", "DefaultQOS")
USER_FIELDS = ("User", "DefaultAccount")
UNLIMITED = "-1"
TIME = r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?"

Row = dict[str, str]


class Database(NamedTuple):
    qos: list[Row]
    associations: list[Row]
    users: list[Row]


class Steps(NamedTuple):
    commands: list[list[str]]
    pending: list[str]


def parse_rows(output: str, fields: tuple[str, ...]) -> list[Row]:
    """Only the last field may be free text."""
    return [dict(zip(fields, line.split("|", len(fields) - 1), strict=True)) for line in output.splitlines()]


def minutes(time: str) -> int:
    """Reads Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    found = re.fullmatch(TIME, time)
    if not found:
        raise ValueError(time)
    days, *parts = found.groups()
    numbers = [int(part) for part in parts if part is not None]
    if days is None and len(numbers) < 3:
        numbers.insert(0, 0)  # These forms have no hours.
    hours, mins, seconds = [*numbers, 0, 0][:3]
    return int(days or 0) * 1440 + hours * 60 + mins + math.ceil(seconds / 60)


def with_default_account(
    accounts: list[dict[str, Any]], users: list[str], locked: Collection[str] = ()
) -> list[dict[str, Any]]:
    """Users whom no account lists go into one that is open to other members too. Locked users go into none."""
    accounts = [{**a, "users": [user for user in a["users"] if user not in locked]} for a in accounts]
    listed = {user for account in accounts for user in account["users"]}
    rest = [user for user in users if user not in listed and user not in locked]
    declared = [account for account in accounts if account["name"] == DEFAULT_ACCOUNT]
    if declared:
        return [{**a, "users": a["users"] + rest} if a in declared else a for a in accounts]
    default = {"name": DEFAULT_ACCOUNT, "parent": "root", "fairshare": 1, "max_gpus": None, "qos": ["normal"]}
    return [*accounts, {**default, "users": rest, "open": True}] if users else accounts


def steps(
    qos: list[dict[str, Any]],
    accounts: list[dict[str, Any]],
    now: Database,
    busy: set[tuple[str, str]],
    retired: Collection[str] = (),
) -> Steps:
    """`busy` holds the (user, account) pairs with jobs. Of undeclared accounts, only `retired` ones are emptied."""
    commands = [command for wanted in qos for command in _qos_commands(wanted, now)]
    commands += [command for wanted in parents_first(accounts) for command in _account_commands(wanted, now)]
    memberships = membership_steps(accounts, now, busy, retired)
    return Steps(commands + memberships.commands, memberships.pending)


def leavers(accounts: list[dict[str, Any]], now: Database, retired: Collection[str]) -> set[tuple[str, str]]:
    """The (user, account) pairs that are to end."""
    wanted = {(user, account["name"]) for account in accounts for user in account["users"]}
    listed = {user for user, _ in wanted}
    exact = {*retired, *(account["name"] for account in accounts if not account.get("open"))}
    return {
        (user, account)
        for user, account in _memberships(now) - wanted
        if account in exact or (account == DEFAULT_ACCOUNT and user in listed)
    }


def parents_first(accounts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leaves out accounts whose parent is unknown, or which are their own ancestors."""
    ordered: list[dict[str, Any]] = []
    placed = {"root"}
    while ready := [a for a in accounts if a["name"] not in placed and a["parent"] in placed]:
        ordered += ready
        placed.update(account["name"] for account in ready)
    return ordered


def _qos_commands(qos: dict[str, Any], now: Database) -> list[list[str]]:
    row = next((row for row in now.qos if row["Name"] == qos["name"]), None)
    current = row or dict.fromkeys(QOS_FIELDS, "")
    wall = str(minutes(current["MaxWall"])) if current["MaxWall"] else ""
    settings = _differences(
        ("Priority=", current["Priority"] or "0", qos["priority"]),
        ("MaxWall=", wall, qos["max_time"] and minutes(qos["max_time"])),
        ("MaxJobsPerUser=", current["MaxJobsPerUser"], qos["max_jobs_per_user"]),
        ("MaxTRESPerUser=gres/gpu=", gpus_in(current["MaxTRESPerUser"]), qos["max_gpus_per_user"]),
        ("MaxTRESPerJob=gres/gpu=", gpus_in(current["MaxTRESPerJob"]), qos["max_gpus_per_job"]),
        ("GrpTRES=gres/gpu=", gpus_in(current["GrpTRES"]), qos["max_gpus"]),
    )
    if row is None:
        return [["add", "qos", f"Name={qos['name']}", *settings]]
    return [["modify", "qos", "where", f"Name={qos['name']}", "set", *settings]] if settings else []


def _account_commands(account: dict[str, Any], now: Database) -> list[list[str]]:
    name = account["name"]
    row = next((row for row in now.associations if row["Account"] == name and not row["User"]), None)
    if row and account.get("open"):
        return []
    current = row or dict.fromkeys(ASSOCIATION_FIELDS, "")
    settings = _differences(
        ("Parent=", current["ParentName"], account["parent"]),
        ("Fairshare=", current["Fairshare"], account["fairshare"]),
        ("GrpTRES=gres/gpu=", gpus_in(current["GrpTRES"]), account["max_gpus"]),
        ("QOS=", ",".join(sorted(current["QOS"].split(","))), ",".join(sorted(set(account["qos"])))),
        ("DefaultQOS=", current["DefaultQOS"], account["qos"][0]),
    )
    if row is None:
        return [["add", "account", f"Name={name}", *settings]]
    return [["modify", "account", "where", f"Name={name}", "set", *settings]] if settings else []


def _memberships(now: Database) -> set[tuple[str, str]]:
    return {(row["User"], row["Account"]) for row in now.associations if row["User"]}


def membership_steps(
    accounts: list[dict[str, Any]], now: Database, busy: set[tuple[str, str]], retired: Collection[str]
) -> Steps:
    current = _memberships(now)
    first_account = {user: account["name"] for account in reversed(accounts) for user in account["users"]}
    default_now = {row["User"]: row["DefaultAccount"] for row in now.users}
    commands, pending = [], []
    for account, users in ((entry["name"], entry["users"]) for entry in accounts):
        if new := [user for user in dict.fromkeys(users) if (user, account) not in current]:
            commands.append(["add", "user", f"Name={','.join(new)}", f"Account={account}"])
            default_now.update({user: account for user in new if not default_now.get(user)})
    leaving = leavers(accounts, now, retired)
    # Slurm refuses to take a user out of their default account while they have another.
    fallback = dict(sorted(current - leaving, reverse=True)) | first_account
    for user, account in sorted(leaving):
        if default_now.get(user) == account and user in fallback:
            commands.append(["modify", "user", "where", f"Name={user}", "set", f"DefaultAccount={fallback[user]}"])
    for user, account in sorted(leaving, key=lambda pair: (default_now.get(pair[0]) == pair[1], pair)):
        if (user, account) in busy or (user not in fallback and any(user == other for other, _ in busy)):
            pending.append(f"{user} leaves account {account} once their jobs have ended")
        else:
            commands.append(["delete", "user", "where", f"Name={user}", f"Account={account}"])
    return Steps(commands, pending)


def _differences(*fields: tuple[str, str, object]) -> list[str]:
    return [
        f"{key}{UNLIMITED if wanted is None else wanted}"
        for key, current, wanted in fields
        if current != ("" if wanted is None else str(wanted))
    ]


def gpus_in(tres: str) -> str:
    found = re.search(r"(?:^|,)gres/gpu=(\d+)", tres)
    return found[1] if found else ""
