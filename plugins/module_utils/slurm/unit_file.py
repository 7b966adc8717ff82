"""slurmctld's drop-in for systemd. It names the state directory, so it changes only together with slurm.conf."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..disk import write_atomically
from ..host.systemd import reload_definitions


class UnitFile:
    def __init__(self, path: str, wanted: str) -> None:
        self.path, self.wanted = Path(path), wanted
        self.found = self.path.read_text(errors="replace") if self.path.exists() else ""

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Installs the wanted text, and puts the previous one back if the block raises."""
        self._install(self.wanted)
        try:
            yield
        except BaseException:
            if self.found:
                self._install(self.found)
            raise

    def _install(self, text: str) -> None:
        write_atomically(self.path, text.encode(), 0o644)
        reload_definitions()


def if_outdated(path: str, content: str) -> UnitFile | None:
    unit_file = UnitFile(path, content)
    return unit_file if unit_file.found != content else None
