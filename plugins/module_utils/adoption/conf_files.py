"""Reads Slurm's configuration files as other people write them."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import Refusal
from ..slurm import hostlist, syntax

DEEPEST_INCLUDE = 10
_PAIR = re.compile(r'\s*(\w+)\s*=\s*(?:"([^"]*)"|(\S*))')
_INCLUDE = re.compile(r"include\s+(\S+)", re.IGNORECASE)
Keys = dict[str, str]


class SlurmConf(NamedTuple):
    # A key that Slurm lets repeat has a list.
    general: dict[str, str | list[str]]
    # By name, with the keys of DEFAULT filled in.
    nodes: dict[str, Keys]
    partitions: dict[str, Keys]

    def value(self, key: str) -> str:
        return syntax.get(self.general, key)


def lines_of(text: str) -> list[str]:
    """Without comments and empty lines, and with continued lines joined."""
    bare = (re.sub(r"(?<!\\)#.*", "", line).rstrip() for line in text.splitlines())
    joined = "\n".join(bare).replace("\\\n", "").replace("\\#", "#")
    return [line.strip() for line in joined.splitlines() if line.strip()]


def read_lines(path: Path, depth: int = 0) -> Iterator[str]:
    """A file's lines, with those of the files that it includes. A missing file has none."""
    if depth > DEEPEST_INCLUDE:
        raise Refusal(f"{path} includes itself. Correct its Include lines.")
    for line in lines_of(path.read_text(errors="replace")) if path.exists() else []:
        if not (included := _INCLUDE.fullmatch(line)):
            yield line
        elif "%" in included[1]:
            raise Refusal(f"{path} includes {included[1]}, whose name varies. Write the name out.")
        else:
            for other in sorted(glob.glob(str(path.parent / included[1]))):
                yield from read_lines(Path(other), depth + 1)


def pairs(line: str) -> Keys:
    if _PAIR.sub("", line).strip():
        raise Refusal(f"A line of Slurm's configuration that begins with {line[:20]!r} is not Key=Value. Correct it.")
    return {key: quoted or plain for key, quoted, plain in _PAIR.findall(line)}


def keys_of(lines: list[str]) -> Keys:
    """For a file without whole-line settings, such as cgroup.conf. The last of a key counts."""
    keys: Keys = {}
    for line in lines:
        keys = merged(keys, pairs(line))
    return keys


def parse(lines: list[str]) -> SlurmConf:
    general: dict[str, str | list[str]] = {}
    spelling: dict[str, str] = {}
    named: dict[str, dict[str, Keys]] = {"nodename": {}, "partitionname": {}}
    defaults: dict[str, Keys] = {"nodename": {}, "partitionname": {}}
    for line in lines:
        (first, name), *rest = pairs(line).items()
        kind = first.lower()
        if kind in named and name.upper() == "DEFAULT":
            defaults[kind] = merged(defaults[kind], dict(rest))
        elif kind in named:
            named[kind] |= dict.fromkeys(hostlist.expand(name), merged(defaults[kind], dict(rest)))
        else:
            whole_line = [(first, line.partition("=")[2].strip())]
            for key, value in whole_line if kind in syntax.LINE_KEYS else [(first, name), *rest]:
                spelt = spelling.setdefault(key.lower(), key)
                repeats = key.lower() in syntax.REPEATABLE | syntax.LINE_KEYS
                general[spelt] = [*general.get(spelt, []), value] if repeats else value
    return SlurmConf(general, named["nodename"], named["partitionname"])


def merged(first: Keys, second: Keys) -> Keys:
    return {key: str(value) for key, value in syntax.merge(first, second).items()}
