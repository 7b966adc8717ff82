"""The settings of a QOS or an account that Railyard manages only while they are declared.

sacctmgr prints a value in another form than it takes. So a record keeps each declared value with how sacctmgr showed it
afterwards, and a setting is applied again when either has changed.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..disk import write_atomically
from ..errors import Refusal
from . import syntax
from .database import Session, show

FILE, FORMAT = "accounting-settings.json", 1
DENY_ON_LIMIT = "denyonlimit"
# What takes a setting back, where -1 does not.
RESETS = {"preempt": "", "preemptmode": "cluster", "usagefactor": "1", "gracetime": "0", "comment": ""}
# These default to the entry's name. An account's are not part of its association.
DESCRIPTIONS = ("description", "organization")


class Setting(NamedTuple):
    # qos or account
    kind: str
    name: str
    # In lower case. Each flag is a setting of its own, such as flags:nodecay, so that other people's flags stay.
    key: str


class Applied(NamedTuple):
    declared: str
    shown: str | None


Entries = list[dict[str, Any]]
Record = dict[Setting, Applied]


def declared(qos: Entries, accounts: Entries, refuse_impossible_jobs: bool) -> dict[Setting, str]:
    wanted: dict[Setting, str] = {}
    for kind, entries in (("qos", qos), ("account", accounts)):
        for entry in entries:
            wanted |= {Setting(kind, entry["name"], key): value for key, value in _of_entry(entry).items()}
    for name in ["normal", *(entry["name"] for entry in qos)] if refuse_impossible_jobs else []:
        wanted[Setting("qos", name, f"flags:{DENY_ON_LIMIT}")] = DENY_ON_LIMIT
    return wanted


def commands_for(wanted: Mapping[Setting, str], record: Record, shown: Mapping[Setting, str]) -> list[list[str]]:
    """`shown` lacks the settings of an entry that does not exist."""
    removals, changes = [], []
    for setting, applied in record.items():
        if setting in shown and (word := _reset(setting, applied.declared, wanted.get(setting))):
            removals.append(_modify(setting, word))
    for setting, value in wanted.items():
        if record.get(setting) != Applied(value, shown.get(setting, "")):
            changes.append(_modify(setting, f"flags+={value}" if _is_flag(setting) else f"{setting.key}={value}"))
    return removals + changes


def converge(session: Session, wanted: Mapping[Setting, str], record: Record, save: Callable[[Record], None]) -> None:
    commands = commands_for(wanted, record, read_shown([*wanted, *record], session.cluster))
    if commands:
        # First, so that an interrupted run still knows what it may have to take back.
        save({setting: Applied(value, None) for setting, value in wanted.items()} | record)
        session.run(commands)
    if commands or record.keys() != wanted.keys():
        shown = read_shown(list(wanted), session.cluster)
        save({setting: Applied(value, shown.get(setting)) for setting, value in wanted.items()})


def read_shown(settings: list[Setting], cluster: str) -> dict[Setting, str]:
    """Refuses a key that sacctmgr does not know."""
    columns = {(setting.kind, setting.key.partition(":")[0]) for setting in settings}
    values = {(kind, key): _column(kind, key, cluster) for kind, key in sorted(columns)}
    shown = {}
    for setting in settings:
        key, _, flag = setting.key.partition(":")
        if (value := values[setting.kind, key].get(setting.name)) is not None:
            shown[setting] = str(flag in value.lower().split(",")) if flag else value
    return shown


def read_record(store: Path) -> Record:
    path = store / FILE
    if not path.exists():
        return {}
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise Refusal(f"{path} has format {record['format']}, from a newer Railyard. Upgrade the collection.")
        return {Setting(*map(str, row[:3])): Applied(str(row[3]), row[4]) for row in record["settings"]}
    except (ValueError, TypeError, LookupError) as error:
        raise Refusal(f"{path} is damaged ({error!r}). Delete it: the next run sets what is declared.") from error


def save_record(store: Path, record: Record) -> None:
    rows = [[*setting, *applied] for setting, applied in sorted(record.items())]
    write_atomically(store / FILE, (json.dumps({"format": FORMAT, "settings": rows}) + "\n").encode())


def _of_entry(entry: Mapping[str, Any]) -> dict[str, str]:
    hours = entry.get("max_gpu_hours")
    own = {
        "preempt": sorted(entry.get("preempts") or []) or None,
        "preemptmode": entry.get("preempt_mode"),
        "gracetime": entry.get("grace_seconds"),
        "usagefactor": entry.get("usage_factor"),
        **{f"flags:{flag.lower()}": flag.lower() for flag in entry.get("flags") or []},
    }
    values = {
        key.lower(): syntax.as_text(value) for key, value in syntax.merge(own, entry.get("options") or {}).items()
    }
    if hours is not None:
        values["grptresmins"] = ",".join(filter(None, [values.get("grptresmins"), f"gres/gpu={hours * 60}"]))
    return values


def _reset(setting: Setting, before: str, after: str | None) -> str | None:
    """The word that takes back what `after` no longer has."""
    if "tres" in setting.key:
        gone = _resources(before) - _resources(after or "")
        return f"{setting.key}={','.join(f'{name}=-1' for name in sorted(gone))}" if gone else None
    if after is not None:
        return None
    if _is_flag(setting):
        return f"flags-={before}"
    return f"{setting.key}={setting.name if setting.key in DESCRIPTIONS else RESETS.get(setting.key, '-1')}"


def _resources(value: str) -> set[str]:
    return {item.partition("=")[0] for item in value.split(",") if item}


def _is_flag(setting: Setting) -> bool:
    return setting.key.startswith("flags:")


def _modify(setting: Setting, word: str) -> list[str]:
    return ["modify", setting.kind, "where", f"Name={setting.name}", "set", word]


def _column(kind: str, key: str, cluster: str) -> dict[str, str]:
    try:
        if kind == "qos":
            return {row["Name"]: row[key] for row in show(("Name", key), "qos")}
        if key in DESCRIPTIONS:
            return {row["Account"]: row[key] for row in show(("Account", key), "accounts")}
        rows = show(("Account", "User", key), "associations", f"Cluster={cluster}")
    except Refusal as error:
        if "Unknown field" not in str(error):
            raise
        variable = "slurm_qos" if kind == "qos" else "slurm_accounts"
        raise Refusal(f"sacctmgr knows no setting {key}. Correct the options in {variable}.") from error
    return {row["Account"]: row[key] for row in rows if not row["User"]}
