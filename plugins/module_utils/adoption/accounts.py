"""A foreign database's QOS and accounts, as entries of slurm_qos and slurm_accounts."""

from __future__ import annotations

from typing import Any

from ..errors import some_of
from ..slurm import accounting
from ..slurm.accounting import Database, Row, gpus_in
from ..slurm.group_members import LOGIN_NAME
from ..slurm.syntax import NAME

Entries = list[dict[str, Any]]


def of(database: Database) -> tuple[Entries, Entries, list[str]]:
    """Returns the QOS, the accounts, and what is left out. Railyard leaves an undeclared entry as it is."""
    qos = [_qos(row) for row in database.qos if NAME.fullmatch(row["Name"])]
    members: dict[str, set[str]] = {}
    for row in database.associations:
        members.setdefault(row["Account"], set()).update(filter(None, [row["User"]]))
    rows = [row for row in database.associations if not row["User"] and row["Account"] != "root"]
    known_qos = {entry["name"] for entry in qos}
    fitting = [_account(row, members[row["Account"]]) for row in rows if _fits(row, members[row["Account"]], known_qos)]
    accounts = accounting.parents_first(fitting)
    left_out = {row["Account"] for row in rows} - {account["name"] for account in accounts}
    left_out |= {f"the QOS {row['Name']}" for row in database.qos if row["Name"] not in known_qos}
    notes = ["Other limits of accounts, QOS and single users stay in force in the database, and are in its backups."]
    if left_out:
        notes.append(
            f"These stay in the database, unmanaged, for a name or a share of theirs: {some_of(sorted(left_out))}."
        )
    return qos, accounts, notes if database.qos else []


def _fits(row: Row, users: set[str], known_qos: set[str]) -> bool:
    has_plain_names = NAME.fullmatch(row["Account"]) and all(map(LOGIN_NAME.fullmatch, users))
    return bool(has_plain_names) and row["Fairshare"].isdigit() and known_qos.issuperset(row["QOS"].split(","))


def _qos(row: Row) -> dict[str, Any]:
    limits = {
        "priority": row["Priority"].lstrip("0"),
        "max_jobs_per_user": row["MaxJobsPerUser"],
        "max_gpus_per_user": gpus_in(row["MaxTRESPerUser"]),
        "max_gpus_per_job": gpus_in(row["MaxTRESPerJob"]),
        "max_gpus": gpus_in(row["GrpTRES"]),
    }
    time = {"max_time": row["MaxWall"]} if row["MaxWall"] else {}
    return {"name": row["Name"], **time, **{key: int(value) for key, value in limits.items() if value}}


def _account(row: Row, users: set[str]) -> dict[str, Any]:
    # The first is the default. Without one of its own, Slurm takes normal.
    qos = sorted(row["QOS"].split(","), key=lambda name: name != (row["DefaultQOS"] or "normal"))
    limit = {"max_gpus": int(gpus)} if (gpus := gpus_in(row["GrpTRES"])) else {}
    own = {"name": row["Account"], "parent": row["ParentName"], "fairshare": int(row["Fairshare"])}
    return {**own, **limit, "qos": qos, "users": sorted(users)}
