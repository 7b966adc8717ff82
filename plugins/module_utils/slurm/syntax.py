"""The Key=Value syntax of Slurm's configuration files."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..errors import Refusal

# Keys that may stand several times; a list gives one line for each item.
REPEATABLE = frozenset(
    ("slurmctldhost", "include", "prolog", "epilog", "prologslurmctld", "epilogslurmctld"),
)
# Keys whose value is a whole line of further settings.
LINE_KEYS = frozenset(("nodename", "nodeset", "downnodes", "partitionname"))


def merge(defaults: Mapping[str, object], overrides: Mapping[str, object]) -> dict[str, object]:
    """Slurm ignores the case of keys, so this does too. None removes a key."""
    merged = {key.lower(): (key, value) for key, value in defaults.items()}
    for key, value in overrides.items():
        merged[key.lower()] = (merged.get(key.lower(), (key,))[0], value)
    return {key: value for key, value in merged.values() if value is not None}


def get(settings: Mapping[str, object], key: str) -> str:
    return next((as_text(value) for name, value in settings.items() if name.lower() == key.lower()), "")


def as_text(value: object) -> str:
    """A list is joined by commas; a mapping gives name=value items, or the bare name for true."""
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if isinstance(value, Mapping):
        items = ((name, item) for name, item in value.items() if item is not None and item is not False)
        return ",".join(name if item is True else f"{name}={as_text(item)}" for name, item in items)
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return "" if value is None else str(value).strip()


def pair(key: str, value: object) -> str:
    """The value stays one value: it cannot start a comment, another setting or another line."""
    text = as_text(value)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", key):
        raise Refusal(f"{key!r} is not a Slurm key. Use letters and digits only.")
    is_line = key.lower() in LINE_KEYS
    if not text.isprintable() or "\\" in text or ('"' in text and not is_line):
        raise Refusal(f"{key} holds a line break, a backslash or a double quote, which Slurm cannot read. Remove it.")
    text = text.replace("#", "\\#")
    if key.lower() == "include":
        return f"Include {text}"
    return f'{key}="{text}"' if not text or (" " in text and not is_line) else f"{key}={text}"


def lines(settings: Mapping[str, object]) -> list[str]:
    return [
        pair(key, item)
        for key, value in settings.items()
        for item in (value if isinstance(value, list) and key.lower() in REPEATABLE | LINE_KEYS else [value])
    ]


def line(kind: str, name: str, settings: Mapping[str, object]) -> str:
    return " ".join([f"{kind}={name}", *(pair(key, value) for key, value in settings.items())])


def first_values(text: str, key: str) -> list[str]:
    """The values of `key` wherever it begins a line."""
    return re.findall(rf"^[ \t]*{key}[ \t]*=[ \t]*([^\s#]*)", text, re.MULTILINE | re.IGNORECASE)
