"""Controls systemd units, and tells whether one was started before its configuration last changed."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from .. import programs
from ..errors import Refusal

LOADED_STAMPS = Path("/run/railyard/loaded")
# A removed file has no modification time, so a marker here records its removal. /run will do, because a reboot
# restarts every service anyway.
REMOVALS = Path("/run/railyard/removed")
PROPERTIES = "LoadState,ActiveState,UnitFileState,NeedDaemonReload,InactiveExitTimestampMonotonic"
START_SECONDS = 300


def note_removal(path: Path) -> None:
    """Records when a file was removed, so that the services that read it are restarted."""
    with suppress(PermissionError):  # Without root, no service can be restarted either.
        REMOVALS.mkdir(parents=True, exist_ok=True)
        _removal_mark(str(path)).touch()


def _removal_mark(path: str) -> Path:
    return REMOVALS / quote(path, safe="")[-255:]


def newest_change(paths: Iterable[str]) -> float:
    """Returns the last time at which any of these files was changed or removed, or 0."""
    traces = (Path(path) if Path(path).exists() else _removal_mark(path) for path in paths)
    return max((trace.stat().st_mtime for trace in traces if trace.exists()), default=0.0)


def is_outdated(changed_at: float, started_at: float, loaded_at: str | None) -> bool:
    """Whether a service has yet to load the change that was made at `changed_at`.

    `loaded_at` is the time of the last change that Railyard made it load. Without that, a reloaded service, or one with
    a file dated in the future, would be restarted on every run.
    """
    return changed_at > started_at and repr(changed_at) != loaded_at


def last_words(log: list[str]) -> str:
    """Returns up to four log lines that explain a failure.

    They are the errors up to the first fatal line, or else the last errors, or else the end of the log.
    """
    end = next((index + 1 for index, line in enumerate(log) if "fatal" in line), len(log))
    errors = [line for line in log[:end] if "error" in line or "fatal" in line]
    return "\n".join((errors or log)[-4:])


class Unit:
    """A systemd unit, with its state at the moment when this object was created."""

    def __init__(self, name: str) -> None:
        self.name = name
        shown = programs.output_of(["systemctl", "show", f"--property={PROPERTIES}", "--", name])
        self._properties = dict(line.split("=", 1) for line in shown.splitlines())
        self.exists = self._properties["LoadState"] != "not-found"
        self.active = self._properties["ActiveState"] in ("active", "reloading")
        # This includes a failing unit that is waiting for its next automatic restart.
        self.starting = self._properties["ActiveState"] == "activating"
        self.disabled = self._properties.get("UnitFileState") == "disabled"
        self.masked = self._properties.get("UnitFileState", "").startswith("masked")
        self.enabled = self._properties.get("UnitFileState") == "enabled"
        started = int(self._properties["InactiveExitTimestampMonotonic"]) / 1e6
        self._started_at = started + time.time() - time.monotonic()
        self.definition_changed = self._properties["NeedDaemonReload"] == "yes"

    def started_before(self, paths: Iterable[str]) -> bool:
        """Whether one of these files changed after the unit started. A file dated in the future does not count."""
        return self._started_at < newest_change(paths) <= time.time()

    def runs_on_older(self, paths: Iterable[str]) -> bool:
        """Whether the unit needs a restart to load these files."""
        stamp = LOADED_STAMPS / self.name
        return is_outdated(newest_change(paths), self._started_at, stamp.read_text() if stamp.exists() else None)

    def mark_loaded(self, paths: Iterable[str]) -> None:
        """Records that the unit has loaded these files as they are now."""
        LOADED_STAMPS.mkdir(parents=True, exist_ok=True)
        (LOADED_STAMPS / self.name).write_text(repr(newest_change(paths)))

    def may_start(self) -> bool:
        """False when the unit's own conditions rule this host out, as chrony's do in a container."""
        return programs.run(["systemd-analyze", "condition", f"--unit={self._full_name}"]).status == 0

    def control(self, verb: str) -> None:
        """Runs `systemctl VERB` on the unit, and refuses with the unit's own errors if that fails."""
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
