"""Copies each role's defaults/main.yml into its argument spec, which is all that `ansible-doc -t role` reads."""

from __future__ import annotations

import json
import re
from itertools import pairwise
from pathlib import Path
from typing import cast

import yaml

from tools.collection import roles

NOTICE = (
    "# `make docs` copies each variable's default here from defaults/main.yml. Change it there.\n"
    "# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.\n"
)


def with_defaults(spec: str, defaults: dict[str, object]) -> str:
    """Edits the text in place, so that its comments, anchors and line breaks stay."""
    spec = spec.replace(NOTICE, "")
    # From the end, so that no edit moves the place of another.
    for _name, option in reversed(_variables(spec)):
        spec = _cut_default(spec, option)
    variables = [(name, option) for name, option in _variables(spec) if defaults.get(name) is not None]
    for name, option in reversed(variables):
        spec = _add_default(spec, name, option, defaults[name])
    return re.sub(r"\A(---\n)?", lambda start: start[0] + NOTICE, spec) if variables else spec


def _variables(spec: str) -> list[tuple[str, yaml.MappingNode]]:
    document = cast(yaml.MappingNode, yaml.compose(spec))
    entry_points = _children(_children(document)["argument_specs"]).values()
    options = [_children(entry)["options"] for entry in entry_points if "options" in _children(entry)]
    # Entry points may share options through an anchor.
    by_place = {option.start_mark.index: (name, option) for each in options for name, option in _children(each).items()}
    return [by_place[place] for place in sorted(by_place)]


def _children(node: yaml.MappingNode) -> dict[str, yaml.MappingNode]:
    return {key.value: value for key, value in node.value}


def _cut_default(spec: str, option: yaml.MappingNode) -> str:
    for (_, previous), (key, value) in pairwise(option.value):
        if key.value == "default":
            return spec[: _end_of(previous, spec)] + spec[_end_of(value, spec) :]
    return spec


def _add_default(spec: str, name: str, option: yaml.MappingNode, default: object) -> str:
    text = json.dumps(default, ensure_ascii=False)
    if re.search(r"\{[{%#]", text):
        raise SystemExit(f"The default of {name} is a template, which Ansible would evaluate in the spec. Use a value.")
    keys = _children(option)
    if "default" in keys or "type" not in keys:
        raise SystemExit(f"In its argument spec, {name} must begin with its type.")
    place = _end_of(keys.get("elements", keys["type"]), spec)
    separator = ", " if option.flow_style else "\n" + " " * option.value[0][0].start_mark.column
    return f"{spec[:place]}{separator}default: {text}{spec[place:]}"


def _end_of(node: yaml.Node, spec: str) -> int:
    """A value of several lines also claims the white space after it."""
    return len(spec[: node.end_mark.index].rstrip())


def files() -> dict[Path, str]:
    generated = {}
    for role in roles():
        spec, defaults = role / "meta/argument_specs.yml", role / "defaults/main.yml"
        values = yaml.safe_load(defaults.read_text()) if defaults.exists() else None
        generated[spec] = with_defaults(spec.read_text(), values or {})
    return generated
