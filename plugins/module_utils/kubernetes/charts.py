"""Installs and removes Helm charts, from the first controller."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from .. import programs
from . import control
from .authority import Authority

WAIT_MINUTES = 10
OWN_LABEL = "installed-by=railyard"


class Chart(TypedDict):
    release: str
    namespace: str
    # An address, or a path on the controller.
    source: str
    version: str
    values: dict[str, Any]


class Helm:
    def __init__(self, program: str, directory: Path, environment: dict[str, str]) -> None:
        self._program, self._directory, self._environment = program, directory, environment

    def is_current(self, chart: Chart) -> bool:
        release = self._release(chart)
        if not (release and release["status"] == "deployed" and release["chart"].endswith(f"-{chart['version']}")):
            return False
        values = json.loads(self._run(chart, "get", "values", chart["release"], "--output=json"))
        return bool((values or {}) == chart["values"])

    def is_installed(self, chart: Chart) -> bool:
        """By Railyard. A site's own release of that name is left alone."""
        return self._release(chart, f"--selector={OWN_LABEL}") is not None

    def install(self, chart: Chart) -> None:
        release = self._release(chart)
        # Helm refuses to go on with a release that an interrupted run has left half done.
        if release and release["status"] == "pending-install":
            self.uninstall(chart)
        elif release and release["status"].startswith("pending"):
            self._run(chart, "rollback", chart["release"])
        (values := self._directory / "values.json").write_text(json.dumps(chart["values"]))
        options = ["--install", "--create-namespace", "--wait", f"--timeout={WAIT_MINUTES}m", f"--values={values}"]
        self._run(
            chart,
            "upgrade",
            *options,
            f"--labels={OWN_LABEL}",
            f"--version={chart['version']}",
            chart["release"],
            chart["source"],
        )

    def uninstall(self, chart: Chart) -> None:
        self._run(chart, "uninstall", chart["release"])

    def _release(self, chart: Chart, *options: str) -> dict[str, Any] | None:
        listed = json.loads(self._run(chart, "list", "--deployed", "--failed", "--pending", "--output=json", *options))
        return next((each for each in listed if each["name"] == chart["release"]), None)

    def _run(self, chart: Chart, *words: str) -> str:
        scope = [f"--kubeconfig={self._directory}/kubeconfig", f"--namespace={chart['namespace']}"]
        return programs.output_of([self._program, *scope, *words], WAIT_MINUTES * 60 + 120, self._environment)


@contextmanager
def helm_for(program: str, environment: dict[str, str]) -> Iterator[Helm]:
    """Helm talks to one API server, so it gets one that answers."""
    authority = Authority()
    with tempfile.TemporaryDirectory(dir="/run") as name:
        kubeconfig = authority.kubeconfig(authority.answering_server(control.servers()), "railyard-controller", days=1)
        Path(name, "kubeconfig").write_text(json.dumps(kubeconfig))
        yield Helm(program, Path(name), environment)
