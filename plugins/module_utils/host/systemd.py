"""Units, and whether they run on the configuration that is on disk."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from .. import programs
from ..errors import Refusal

LOADED_STAMPS = Path("/run/railyard/loaded")
# A removed file has no date of its own, so one of these stands in for it. A reboot restarts every service anyway.
REMOVALS = Path("/run/railyard/removed")
PROPERTIES = "LoadState,ActiveState,UnitFileState,NeedDaemonReload,InactiveExitTimestampMonotonic"
START_SECONDS = 300


def note_removal(path: Path) -> None:
    with suppress(PermissionError):  # Without root, no service can be restarted either.
        REMOVALS.mkdir(parents=True, exist_ok=True)
        _removal_mark(str(path)).touch()


def _removal_mark(path: str) -> Path:
    return REMOVALS / quote(path, safe="")[-255:]


def newest_change(paths: Iterable[str]) -> float:
    traces = (Path(path) if Path(path).exists() else _removal_mark(path) for path in paths)
    return max((trace.stat().st_mtime for trace in traces if trace.exists()), default=0.0)


def is_outdated(changed_at: float, started_at: float, loaded_at: str | None) -> bool:
    """`loaded_at` is the change last loaded. It covers reloads, and files dated in the future."""
    return changed_at > started_at and repr(changed_at) != loaded_at


def last_words(log: list[str]) -> str:
    """A fatal line with the errors that led to it, else the last errors, else the end of the log."""
    end = next((index + 1 for index, line in enumerate(log) if "fatal" in line), len(log))
    errors = [line for line in log[:end] if "error" in line or "fatal" in line]
    return "\n".join((errors or log)[-4:])


class Unit:
    def __init__(self, name: str) -> None:
        self.name = name
        shown = programs.output_of(["systemctl", "show", f"--property={PROPERTIES}", "--", name])
        self._properties = dict(line.split("=", 1) for line in shown.splitlines())
        self.exists = self._properties["LoadState"] != "not-found"
        self.active = self._properties["ActiveState"] in ("active", "reloading")
        # Also a unit that keeps failing, between two tries.
        self.starting = self._properties["ActiveState"] == "activating"
        self.disabled = self._properties.get("UnitFileState") == "disabled"
        self.masked = self._properties.get("UnitFileState", "").startswith("masked")
        self.enabled = self._properties.get("UnitFileState") == "enabled"
        started = int(self._properties["InactiveExitTimestampMonotonic"]) / 1e6
        self._started_at = started + time.time() - time.monotonic()
        self.definition_changed = self._properties["NeedDaemonReload"] == "yes"

    def started_before(self, paths: Iterable[str]) -> bool:
        return self._started_at < newest_change(paths) <= time.time()

    def runs_on_older(self, paths: Iterable[str]) -> bool:
        stamp = LOADED_STAMPS / self.name
        return is_outdated(newest_change(paths), self._started_at, stamp.read_text() if stamp.exists() else None)

    def mark_loaded(self, paths: Iterable[str]) -> None:
        LOADED_STAMPS.mkdir(parents=True, exist_ok=True)
        (LOADED_STAMPS / self.name).write_text(repr(newest_change(paths)))

    def may_start(self) -> bool:
        """False when the unit's own conditions rule this host out, as chrony's do in a container."""
        return programs.run(["systemd-analyze", "condition", f"--unit={self._full_name}"]).status == 0

    def control(self, verb: str) -> None:
        since = time.time()
        if verb in ("start", "restart"):
            programs.run(["systemctl", "reset-failed", "--", self.name])
        if verb == "unmask":
            programs.run(["systemctl", "unmask", "--runtime", "--", self.name])
        outcome = programs.run(["systemctl", verb, "--", self.name], START_SECONDS)
        if outcome.status:
            raise Refusal(f"Could not {verb} {self.name}: {self.errors_since(since) or outcome.complaint}")

    def errors_since(self, moment: float) -> str:
        programs.run(["journalctl", "--sync"])
        log = programs.run(["journalctl", "-q", "-o", "cat", "-u", self.name, f"--since=@{moment:.3f}"]).stdout
        return last_words(log.splitlines())

    @property
    def _full_name(self) -> str:
        return self.name if "." in self.name else f"{self.name}.service"


def reload_definitions() -> None:
    programs.output_of(["systemctl", "daemon-reload"], START_SECONDS)
