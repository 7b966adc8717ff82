"""Checks values against the roles' argument specs, and fills in their defaults.

Ansible's own check stops at the first role, turns "a b" into a list and 12.10 into "12.1", and prints the
value at fault, which may be a secret. This one does none of that.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import Finding
from ...module_utils.text import closest

BOOLEANS = {"yes": True, "true": True, "on": True, "1": True, "no": False, "false": False, "off": False, "0": False}
EXPECTED = {
    "str": ("text", "Put it in quotes."),
    "raw": ("text or a number", "Put it in quotes: YAML reads 12.10 as 12.1."),
    "int": ("a whole number of 0 or more", "Write digits only, with no unit."),
    "bool": ("true or false", "Write true or false."),
    "list": ("a list", "Write it as [first, second], or as lines that begin with a hyphen."),
    "dict": ("a mapping", "Write it as lines of key: value."),
}
KINDS = ((bool, "true or false"), (int, "a number"), (float, "a decimal number"), (str, "text"), (list, "a list"))


def normalise(path: str, value: Any, spec: Mapping[str, Any], problems: list[Finding]) -> Any:
    """A value that is wrong is reported and replaced by its default, so that checking can go on."""
    kind = spec.get("type", "str")
    value = spec.get("default") if value is None else value
    if value is None:
        if spec.get("required"):
            problems.append(Finding("", f"{path} is missing", "Set it."))
        return _default(spec)
    if kind == "str" and spec.get("no_log") and isinstance(value, int) and not isinstance(value, bool):
        value = str(value)  # A password of digits alone, without quotes.
    converted = _convert(value, kind)
    if converted is None:
        actual = next((name for type_, name in KINDS if isinstance(value, type_)), "a mapping")
        problems.append(Finding("", f"{path} must be {EXPECTED[kind][0]}, but is {actual}", EXPECTED[kind][1]))
        return _default(spec)
    if "choices" in spec and kind != "list" and converted not in spec["choices"]:
        problems.append(Finding("", f"{path} cannot be {converted!r}", f"Choose {' or '.join(spec['choices'])}."))
        return _default(spec)
    if kind == "list":
        return _elements(path, converted, spec, problems)
    return _options(path, converted, spec["options"], problems) if "options" in spec else converted


def _elements(path: str, items: list[Any], spec: Mapping[str, Any], problems: list[Finding]) -> list[Any]:
    element = {
        "type": spec["elements"],
        "required": True,
        **{key: spec[key] for key in ("options", "choices") if key in spec},
    }
    sound = []
    for index, item in enumerate(items):
        known = len(problems)
        normalised = normalise(f"{path}[{index}]", item, element, problems)
        if len(problems) == known:
            sound.append(normalised)
    return sound


def _options(path: str, value: dict[str, Any], options: Mapping[str, Any], problems: list[Finding]) -> dict[str, Any]:
    for key in sorted(value.keys() - options.keys()):
        meant = closest(key, options)
        fix = f"Did you mean {meant}?" if meant else f"Its options are {', '.join(options)}."
        problems.append(Finding("", f"{path} has no option {key}", fix))
    return {key: normalise(f"{path}.{key}", value.get(key), spec, problems) for key, spec in options.items()}


def _default(spec: Mapping[str, Any]) -> Any:
    if spec.get("default") is not None:
        return normalise("", spec["default"], spec, [])
    return {"list": [], "dict": None if "options" in spec else {}}.get(spec.get("type", "str"))


def _convert(value: Any, kind: str) -> Any:
    scalar = str(value).strip() if isinstance(value, (str, int)) else ""
    if kind == "raw":
        is_plain_decimal = isinstance(value, float) and not str(value).endswith(".1")
        return str(value) if is_plain_decimal else scalar if scalar and not isinstance(value, bool) else None
    if kind == "bool":
        return BOOLEANS.get(scalar.lower())
    if kind == "int":
        return int(scalar) if re.fullmatch(r"[0-9]{1,18}", scalar) else None
    if kind == "dict":
        return {str(key): item for key, item in value.items()} if isinstance(value, Mapping) else None
    return value if isinstance(value, list if kind == "list" else str) else None
