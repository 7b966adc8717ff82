"""Writes the exceptions of `ansible-test sanity` for this Python's ansible-core: `python -m tools.sanity`.

A line in tests/sanity hides every finding of its code in its file. So this runs the two checkers that have exceptions,
validate-modules and pylint, with nothing hidden, and fails on any finding that EXCEPTIONS does not describe. They come
from the installed ansible-core, with its pins and settings. On 2.19 it needs only PyPI, unlike ansible-test.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from tools.collection import ROOT, build_tarball, collection_version, tool_environment

CORE = distribution("ansible-core")
RELEASE = ".".join(CORE.version.split(".")[:2])
ANSIBLE_TEST = Path(str(CORE.locate_file("ansible_test")))
CHECKERS = ANSIBLE_TEST / "_util/controller/sanity"
COLLECTION = "ansible_collections/railyard/gpu"
# The kinds of plugin that validate-modules reads, of those that the collection may have.
DOCUMENTED = ("modules", "inventory", "lookup", "callback")


class Finding(NamedTuple):
    path: str
    line: int
    code: str
    message: str


class Excuse(NamedTuple):
    path: str
    message: str
    reason: str


EXCEPTIONS = {
    "validate-modules:missing-gplv3-license": Excuse(r"plugins/", r"GPLv3", "the licence is Apache-2.0"),
    "pylint:disallowed-name": Excuse(r"", r'^Disallowed name "_"$', "_ names an unused value"),
    "pylint:ansible-bad-function": Excuse(
        r"plugins/module_utils/",
        r"instead of (builtins\.print|print|sys\.exit)$",
        "hosts also run this file as a program",
    ),
}


def sort_out(findings: list[Finding]) -> tuple[list[str], list[Finding]]:
    """Returns the lines of the list of exceptions, and the findings that have no excuse."""
    excused, faults = set(), []
    for finding in findings:
        excuse = EXCEPTIONS.get(finding.code)
        if excuse and re.match(excuse.path, finding.path) and re.search(excuse.message, finding.message):
            excused.add(f"{finding.path} {finding.code} # {excuse.reason}")
        else:
            faults.append(finding)
    return sorted(excused), faults


class Checkers:
    def __init__(self, directory: Path) -> None:
        self._directory, self._collection = directory, directory / COLLECTION
        with tarfile.open(build_tarball(directory)) as tarball:
            tarball.extractall(self._collection, filter="data")
        # The checkers import Ansible, but none of this environment's other packages.
        (directory / "ansible").symlink_to(str(CORE.locate_file("ansible")))

    def validate_modules(self) -> Iterator[Finding]:
        for kind in DOCUMENTED:
            if not (paths := self._sources(f"plugins/{kind}")):
                continue
            options = ["--format=json", "--arg-spec", "--collection", COLLECTION]
            options.append(f"--collection-version={collection_version()}")
            if kind != "modules":
                options.append(f"--plugin-type={kind}")
            output = self._run("validate-modules", str(CHECKERS / "validate-modules/validate.py"), *options, *paths)
            for path, report in json.loads(output).items():
                for error in report["errors"]:
                    yield Finding(path, error.get("line", 0), f"validate-modules:{error['code']}", error["msg"])

    def pylint(self) -> Iterator[Finding]:
        plugins = sorted(path.stem for path in CHECKERS.glob("pylint/plugins/[!_]*.py"))
        output = self._run(
            *("pylint", "-m", "pylint", "--output-format=json", "--reports=n"),
            f"--rcfile={CHECKERS / 'pylint/config/collection.cfg'}",
            f"--load-plugins={','.join(plugins)}",
            *("--collection-name=railyard.gpu", f"--collection-path={self._collection}"),
            f"--collection-version={collection_version()}",
            *self._sources("."),
        )
        for error in json.loads(output):
            yield Finding(error["path"], error["line"], f"pylint:{error['symbol']}", error["message"])

    def _sources(self, folder: str) -> list[str]:
        return sorted(str(path.relative_to(self._collection)) for path in (self._collection / folder).rglob("*.py"))

    def _run(self, checker: str, *arguments: str) -> str:
        programs = tool_environment(f"{checker}-{RELEASE}", ANSIBLE_TEST / f"_data/requirements/sanity.{checker}.txt")
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(self._directory), str(CHECKERS / "pylint/plugins")]),
            "ANSIBLE_COLLECTIONS_PATH": str(self._directory),
            "ANSIBLE_CONFIG": str(ANSIBLE_TEST / "_data/ansible.cfg"),
            "ANSIBLE_TEST_MODULES_PATH": f"{self._collection}/plugins/modules/",
            "ANSIBLE_TEST_MODULE_UTILS_PATH": f"{self._collection}/plugins/module_utils/",
        }
        # Both end with a status other than 0 when they have findings. One that crashes prints no JSON.
        command = [str(programs / "python"), *arguments]
        return subprocess.run(
            command, cwd=self._collection, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        ).stdout


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        checkers = Checkers(Path(directory))
        excused, faults = sort_out([*checkers.validate_modules(), *checkers.pylint()])
    path = ROOT / f"tests/sanity/ignore-{RELEASE}.txt"
    path.write_text("".join(f"{line}\n" for line in excused))
    for fault in faults:
        print(f"{fault.path}:{fault.line}: {fault.code}: {fault.message}")
    print(f"{len(faults)} faults. {path.relative_to(ROOT)} has {len(excused)} exceptions.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
