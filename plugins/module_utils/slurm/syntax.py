"""The Key=Value syntax of Slurm's configuration files."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..errors import Refusal

# What Railyard takes as the name of a cluster, a partition, an account or a QOS, and as that of a node.
NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
NODE_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
# Keys that may stand several times; a list gives one line for each item.
REPEATABLE = frozenset(
    ("slurmctldhost", "include", "prolog", "epilog", "prologslurmctld", "epilogslurmctld"),
)
# Keys whose value is a whole line of further settings.
LINE_KEYS = frozenset(("nodename", "nodeset", "downnodes", "partitionname"))


def merge(defaults: Mapping[str, object], overrides: Mapping[str, object]) -> dict[str, object]:
    """Lays `overrides` over `defaults`. Like Slurm, it ignores the case of keys. None removes a key."""
    merged = {key.lower(): (key, value) for key, value in defaults.items()}
    for key, value in overrides.items():
        merged[key.lower()] = (merged.get(key.lower(), (key,))[0], value)
    return {key: value for key, value in merged.values() if value is not None}


def get(settings: Mapping[str, object], key: str) -> str:
    return as_text(_by_lower_case(settings).get(key.lower()))


def mentions(settings: Mapping[str, object], key: str) -> bool:
    """Whether the key is there, even with the value None."""
    return key.lower() in _by_lower_case(settings)


def items(settings: Mapping[str, object], key: str) -> list[str]:
    """The parts of a value, however it was written: one for each line of a key that repeats, else between commas."""
    value = _by_lower_case(settings).get(key.lower())
    if key.lower() in REPEATABLE | LINE_KEYS:
        parts = [as_text(item) for item in (value if isinstance(value, list) else [value])]
    else:
        parts = [part.strip() for part in as_text(value).split(",")]
    return [part for part in parts if part]


def flags(settings: Mapping[str, object], key: str) -> set[str]:
    """The parts of a value in lower case, since Slurm ignores the case of most flags."""
    return {item.lower() for item in items(settings, key)}


def _by_lower_case(settings: Mapping[str, object]) -> dict[str, object]:
    """Of two spellings the later counts, as in `merge`."""
    return {key.lower(): value for key, value in settings.items()}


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


def pair(key: str, value: object, begins_line: bool = True) -> str:
    """Writes Key=Value, so that the value cannot start a comment, another setting or another line."""
    text = as_text(value)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", key):
        raise Refusal(f"{key!r} is not a Slurm key. Use letters and digits only.")
    is_line = begins_line and key.lower() in LINE_KEYS
    if not text.isprintable() or "\\" in text or ('"' in text and not is_line):
        raise Refusal(f"{key} holds a line break, a backslash or a double quote, which Slurm cannot read. Remove it.")
    text = text.replace("#", "\\#")
    if begins_line and key.lower() == "include":
        if not text or " " in text:
            raise Refusal(f"{key} takes one path without spaces. Give several as a list.")
        return f"Include {text}"
    return f'{key}="{text}"' if not text or (" " in text and not is_line) else f"{key}={text}"


def lines(settings: Mapping[str, object]) -> list[str]:
    return [
        pair(key, item)
        for key, value in settings.items()
        for item in (value if isinstance(value, list) and key.lower() in REPEATABLE | LINE_KEYS else [value])
    ]


def line(kind: str, name: str, settings: Mapping[str, object]) -> str:
    return " ".join([f"{kind}={name}", *(pair(key, value, begins_line=False) for key, value in settings.items())])


def keys_in(line: str) -> list[str]:
    """The keys that follow the name in the value of one of LINE_KEYS."""
    return re.findall(r'\s(\w+)\s*=\s*(?:"[^"]*"|\S*)', line)


def first_values(text: str, key: str) -> list[str]:
    """The values of `key` wherever it begins a line."""
    return re.findall(rf"^[ \t]*{key}[ \t]*=[ \t]*([^\s#]*)", text, re.MULTILINE | re.IGNORECASE)
