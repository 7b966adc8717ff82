"""Generates docs/variables.md from the roles' argument specs."""

from __future__ import annotations

import json
from pathlib import Path

from plugins.plugin_utils.registry import CLUSTER_WIDE
from plugins.plugin_utils.variables import specs_by_role
from tools.collection import ROOT, Option, paragraphs

SCOPES = """\
No variable is required. Those marked *cluster* have one value for the whole cluster: put them in `group_vars/all`.
The others can differ from host to host."""


def table(options: dict[str, Option]) -> str:
    return "\n".join(["| Variable | Type | Default | Meaning |", "|---|---|---|---|", *_rows(options, "", {})])


def _rows(options: dict[str, Option], prefix: str, already_shown: dict[str, dict[str, Option]]) -> list[str]:
    lines = []
    for name, option in options.items():
        kind = f"{option['type']} of {option['elements']}" if "elements" in option else option["type"]
        if not prefix and name in CLUSTER_WIDE:
            kind += ", *cluster*"
        meaning = _meaning(option)
        nested = option.get("options")
        same_as = next((other for other, shown in already_shown.items() if shown == nested), None)
        if same_as:
            meaning += f" It has the same options as `{same_as}`."
        cells = [f"`{prefix}{name}`", kind, _default(option), meaning]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        if nested and not same_as:
            already_shown[prefix + name] = nested
            separator = "[]." if option["type"] == "list" else "."
            lines += _rows(nested, prefix + name + separator, already_shown)
    return lines


def _default(option: Option) -> str:
    if option.get("required"):
        return "required"
    return "" if option.get("default") in (None, [], {}) else f"`{json.dumps(option['default'])}`"


def _meaning(option: Option) -> str:
    sentences = list(paragraphs(option["description"]))
    if "choices" in option:
        how_many = "Any" if option["type"] == "list" else "One"
        sentences.append(f"{how_many} of {', '.join(map(str, option['choices']))}.")
    return " ".join(" ".join(sentences).split())


def render() -> str:
    introduction = f"# Variables\n\n{SCOPES} `make docs` writes this page from the roles' argument specs."
    sections = [f"## {role}\n\n{table(options)}" for role, options in specs_by_role().items()]
    return "\n\n".join([introduction, *sections])


def files() -> dict[Path, str]:
    return {ROOT / "docs/variables.md": render() + "\n"}
