"""The form that text variables must have, so that none can break out of a file or a command."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...module_utils.errors import Finding
from .inputs import Settings


class Shape(NamedTuple):
    # For the value, or for each item of a list.
    pattern: str
    fix: str
    # A secret is not quoted in the message.
    is_secret: bool = False

    def fits(self, text: str) -> bool:
        return re.fullmatch(self.pattern, text, re.ASCII) is not None


ONE_NAME = "Give each name alone, as one item."
LABEL = Shape(r"[A-Za-z0-9][\w.-]{0,63}", "Use letters, digits, dots and hyphens.")
URL = Shape(
    r"(https?|file):/[^\s@]+", "Give an address without white space. A password belongs in /etc/apt/auth.conf.d."
)
SHA256 = Shape(r"[0-9A-Fa-f]{64}", "Give the 64 digits that sha256sum prints.")
PATH = Shape(r"(/+(?!\.\.?(/|$))[\w.+-]+)+/*", "Give an absolute path of letters, digits, dots and hyphens.")
GROUP_NAME = Shape(r"\w([\w.@ -]*\w)?", "Give each group's name alone, of letters, digits, spaces, dots and hyphens.")
VERSION = Shape(r"\d+\.\d+\.\d+", "Write three numbers, such as 4.1.2.")
NAMESPACE = Shape(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "Use up to 63 lower-case letters, digits and hyphens.")
CHART = Shape(r"((oci|https?):/)?/[^\s@]+", "Give an oci:// or https:// address, or a path on the first controller.")
WORD = Shape(r"[!-~]+", "It cannot have white space.")


def check_ranges(settings: Settings, ranges: Mapping[str, tuple[int, int]]) -> list[Finding]:
    return [
        Finding("", f"{name} is out of range", f"Choose {low} to {high}.")
        for name, (low, high) in ranges.items()
        if not all(low <= number <= high for number in _as_list(settings.get(name)))
    ]


def check_shapes(settings: Settings, shapes: Mapping[str, Shape]) -> list[Finding]:
    """Checks those variables that `settings` has."""
    return [
        # An address with an @ may hold a password.
        Finding("", f"{name} cannot hold {'that' if shape.is_secret or '@' in text else repr(text)}", shape.fix)
        for name, shape in shapes.items()
        for text in _texts(settings, name)
        if not shape.fits(text)
    ]


def drop_bad_networks(settings: Settings, name: str) -> list[Finding]:
    """Reports what is no IPv4 network in a list, and takes it out so that planning can go on."""
    problems = []
    for network in list(settings[name]):
        try:
            ipaddress.IPv4Network(network, strict=False)
        except ValueError:
            problems.append(Finding("", f"{name} cannot hold {network!r}", "Write it like 10.2.0.0/16."))
            settings[name].remove(network)
    return problems


def _texts(settings: Settings, name: str) -> list[str]:
    variable, _, option = name.partition(".")
    values: list[Any] = _as_list(settings.get(variable))
    return [text for entry in values for text in _as_list(entry[option])] if option else values


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
