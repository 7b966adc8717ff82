"""Prints all that a checkout offers its users, one fact a line.

At a release, run `python tools/interface.py CHECKOUT > tests/unit/released/interface-VERSION.txt`.
tests/unit/test_released_interface.py then keeps every later version to those lines.
"""

from __future__ import annotations

import argparse
import ast
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import yaml

Facts = Iterator[str]
# The two ways in which a role installs a program of module_utils.
BUNDLED_PROGRAM = r"'railyard\.gpu\.program', '([\w.]+)', command='([\w-]+)'"
SINGLE_FILE_PROGRAM = r"path: /usr/local/sbin/([\w-]+)\n.*lookup\('ansible\.builtin\.file', (\w+)\)"


def load(text: str) -> Any:
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def options(owner: str, specs: Mapping[str, Any] | None) -> Facts:
    for name, spec in (specs or {}).items():
        option = f"{owner} > {name}"
        yield option
        yield f"{option}: {'required' if spec.get('required') else 'optional'}"
        yield f"{option}: type {spec.get('type', 'str')}"
        if "elements" in spec:
            yield f"{option}: elements {spec['elements']}"
        yield from (f"{option}: choice {choice}" for choice in spec.get("choices", []))
        yield from (f"{option}: alias {alias}" for alias in spec.get("aliases", []))
        yield from options(option, spec.get("options") or spec.get("suboptions"))


def playbooks(root: Path) -> Facts:
    for path in [*root.glob("site.yml"), *root.glob("playbooks/[!_]*.yml")]:
        yield f"playbook {path.relative_to(root)}"
    for task in load((root / "roles/cluster/tasks/main.yml").read_text()):
        yield from (f"tag {tag}" for tag in task.get("tags", []))


def roles(root: Path) -> Facts:
    for path in root.glob("roles/*/meta/argument_specs.yml"):
        role = path.parents[1]
        yield f"role {role.name}"
        for entry, spec in ({"main": {}} | load(path.read_text())["argument_specs"]).items():
            # A variable may move to another role: an inventory does not say which role reads it.
            yield from options("variable", spec.get("options"))
            if (role / f"tasks/{entry}.yml").exists():
                yield f"role {role.name}: entry point {entry}"


def groups() -> Facts:
    records = importlib.import_module("plugins.module_utils.records")
    for group in (*records.GROUPS, records.PROVIDER_SLURM, records.SPOT_NODES):
        yield f"group > {group}: {'required' if group in records.REQUIRED_GROUPS else 'optional'}"


def documented_options(documentation: str) -> dict[str, Any]:
    """With those of the collection's own fragments."""
    parsed = load(documentation)
    found: dict[str, Any] = {}
    fragments = parsed.get("extends_documentation_fragment", [])
    for fragment in [fragments] if isinstance(fragments, str) else fragments:
        if not fragment.startswith("railyard.gpu."):
            found[f"options of {fragment}"] = {}
            continue
        file, _, section = fragment.removeprefix("railyard.gpu.").partition(".")
        texts = importlib.import_module(f"plugins.doc_fragments.{file}").ModuleDocFragment
        found |= load(getattr(texts, section.upper() or "DOCUMENTATION"))["options"]
    return found | dict(parsed.get("options") or {})


def plugins(root: Path) -> Facts:
    for folder in ("modules", "filter", "lookup", "inventory"):
        for path in (root / "plugins" / folder).glob("*.py"):
            plugin = importlib.import_module(f"plugins.{folder}.{path.stem}")
            names = plugin.FilterModule().filters() if folder == "filter" else [path.stem]
            for owner in (f"{folder.removesuffix('s')} {name}" for name in names):
                yield owner
                # What a module accepts outranks what it documents.
                yield from options(owner, getattr(plugin, "ARGUMENTS", documented_options(plugin.DOCUMENTATION)))
                yield from (f"{owner}: returns {key}" for key in load(getattr(plugin, "RETURN", "")) or {})


class ParserFound(Exception):
    pass


def parser_of(main: Callable[[], object]) -> argparse.ArgumentParser:
    """Runs a program up to the point where it would read its arguments."""

    def stop(parser: argparse.ArgumentParser, *_: object) -> None:
        raise ParserFound(parser)

    try:
        with mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop):
            main()
    except ParserFound as found:
        parser: argparse.ArgumentParser = found.args[0]
        return parser
    raise RuntimeError(f"{main.__module__} did not parse its arguments")


def command(name: str, parser: argparse.ArgumentParser) -> Facts:
    yield name
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for verb, subparser in action.choices.items():
                yield from command(f"{name} {verb}", subparser)
            continue
        for word in action.option_strings or [f"argument {positionals.index(action) + 1}"]:
            yield f"{name} > {word}"
            yield f"{name} > {word}: {'required' if action.required else 'optional'}"
            yield f"{name} > {word}: {'takes no value' if action.nargs == 0 else 'takes a value'}"
            yield from (f"{name} > {word}: choice {choice}" for choice in action.choices or [])


def host_command(name: str, module_name: str) -> Facts:
    module = importlib.import_module(f"plugins.module_utils.{module_name}")
    source = inspect.getsource(module)
    if "ArgumentParser(" in source:
        yield from command(f"host command {name}", parser_of(module.main))
        return
    yield f"host command {name}"
    comparisons = (ast.unparse(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Compare))
    for comparison in comparisons:
        if re.search(r"\b(argv|arguments)\b", comparison):
            yield from (f"host command {name} > {flag}" for flag in re.findall(r"'(--[\w-]+)'", comparison))


def host_commands(root: Path) -> Facts:
    text = "\n".join(path.read_text() for path in root.glob("roles/*/*/*.yml"))
    for module, name in re.findall(BUNDLED_PROGRAM, text):
        yield from host_command(name, module)
    for name, variable in re.findall(SINGLE_FILE_PROGRAM, text):
        (source,) = re.findall(rf"^\s*{variable}: .*module_utils/([\w/]+)\.py", text, re.MULTILINE)
        yield from host_command(name, source.replace("/", "."))


def interface(root: Path) -> list[str]:
    sys.path[:0] = [str(root), str(root / "src")]
    railyard = command("command railyard", parser_of(importlib.import_module("railyard.cli").main))
    return sorted({*playbooks(root), *roles(root), *groups(), *plugins(root), *railyard, *host_commands(root)})


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    print(*interface(Path(sys.argv[1]).resolve()), sep="\n")
