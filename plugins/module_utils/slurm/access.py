"""Who may submit jobs at present, as the controller sees it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from .. import programs
from ..host.accounts import EXPIRED, Databases
from ..text import HEADER
from . import commands, install, submit_filter, syntax


class SlurmAccess(TypedDict):
    # None before Slurm has run.
    enforces_accounts: bool | None
    # Pairs of a user and an account. None when Slurm cannot say. The queue is read only without enforcement.
    associations: list[list[str]] | None
    queued: list[list[str]] | None
    expired_users: list[str]
    filtered_users: list[str]
    has_foreign_filter: bool
    lacks_lua: bool


def read() -> SlurmAccess:
    conf = install.loaded_conf() if commands.LAST_GOOD_CONF.parent.exists() else ""
    script = _text(Path("/etc/slurm", submit_filter.FILE))
    is_ours = script.startswith(HEADER.replace("#", "--"))
    enforces = is_enforcing("".join(syntax.first_values(conf, "AccountingStorageEnforce")))
    uses_lua = submit_filter.is_named("".join(syntax.first_values(conf, "JobSubmitPlugins")))
    cluster = "".join(syntax.first_values(conf, "ClusterName"))
    associations = ["sacctmgr", "-nP", "show", "associations", f"Cluster={cluster}", "format=User,Account"]
    queue = ["squeue", "--all", "--noheader", "--states=PENDING", "--format=%u|%a"]
    plugins = {path.name for pattern in ("*/slurm*/*.so", "slurm*/*.so") for path in Path("/usr/lib").glob(pattern)}
    return SlurmAccess(
        enforces_accounts=enforces if conf else None,
        associations=_pairs("slurmdbd", associations) if conf else None,
        queued=_pairs("slurmctld", queue) if conf and not enforces else None,
        expired_users=[name for name, row in _shadow().items() if row[7:8] == [EXPIRED]],
        filtered_users=submit_filter.names_in(script) if is_ours and uses_lua else [],
        has_foreign_filter=bool(script) and not is_ours,
        lacks_lua="select_cons_tres.so" in plugins and "job_submit_lua.so" not in plugins,
    )


def is_enforcing(value: str) -> bool:
    """Each of these words of AccountingStorageEnforce makes Slurm ask a job for its association."""
    return not {"all", "associations", "limits", "qos", "safe", "wckeys", "1", "2"}.isdisjoint(value.lower().split(","))


def _pairs(daemon: str, argv: list[str]) -> list[list[str]] | None:
    """The rows that the command prints, or None without an answer. Every run calls this, so the timeout is short."""
    if programs.run(["systemctl", "is-active", "--quiet", daemon], 10).status:
        return None
    answer = programs.run(argv, 10, commands.environment())
    if answer.status:
        return None
    rows = set(answer.stdout.replace("(null)", "").splitlines())
    return [row.split("|", 1) for row in sorted(rows) if "|" in row and not row.startswith("|")]


def _shadow() -> dict[str, list[str]]:
    with suppress(OSError):
        return Databases.read().shadow
    return {}


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""
