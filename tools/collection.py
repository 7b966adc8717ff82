"""What the other tools read from the collection."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from typing import TypedDict

import yaml

ROOT = Path(__file__).resolve().parents[1]


class Option(TypedDict, total=False):
    type: str
    elements: str
    description: str | list[str]
    required: bool
    default: object
    choices: list[object]
    options: dict[str, Option]


class EntryPoint(TypedDict, total=False):
    short_description: str
    description: str | list[str]
    examples: str
    options: dict[str, Option]


def collection_version() -> str:
    return str(yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"])


def roles() -> list[Path]:
    return sorted(path.parents[1] for path in ROOT.glob("roles/*/meta/argument_specs.yml"))


def entry_point(role: Path) -> EntryPoint:
    """The one that describes the role: `variables`, or `main` for a role that has none."""
    entries: dict[str, EntryPoint] = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
    return entries.get("variables") or entries["main"]


def paragraphs(description: str | list[str]) -> list[str]:
    return [description] if isinstance(description, str) else description


def program(name: str) -> str:
    """The one beside this Python, whether or not its environment is activated."""
    return str(Path(sys.executable).with_name(name))


def build_tarball(directory: Path) -> Path:
    command = [program("ansible-galaxy"), "collection", "build", "--output-path", str(directory), str(ROOT)]
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    (tarball,) = directory.glob("*.tar.gz")
    return tarball


def tool_environment(name: str, requirements: Path) -> Path:
    """For a tool whose pins clash with requirements.lock. Returns the bin directory of an environment of its own."""
    environment = ROOT / f".venv-{name}"
    pins = requirements.read_text()
    installed = environment / "requirements.txt"
    if not installed.exists() or installed.read_text() != pins:
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", "--requirement", requirements], check=True)
        installed.write_text(pins)
    return environment / "bin"
