"""The entries that railyard.gpu.ensure takes, as plans hold them."""

from __future__ import annotations

from typing import NotRequired, TypedDict


class File(TypedDict):
    path: str
    state: NotRequired[str]
    content: NotRequired[str]
    block: NotRequired[str]
    mode: NotRequired[str]
    validate: NotRequired[list[str]]
    exclusive: NotRequired[bool]


class Download(TypedDict):
    url: str
    path: str
    sha256: str | None


class Command(TypedDict):
    run: list[str]
    unless: list[str]
    stamp: NotRequired[str]
    timeout: NotRequired[int]


class Service(TypedDict):
    name: str
    state: NotRequired[str]
    watch: NotRequired[list[str]]
    optional: NotRequired[bool]


def file_or_absent(path: str, content: str) -> File:
    """The file with this text. Without a text, it is removed."""
    return {"path": path, "state": "file" if content else "absent", "content": content}


def as_lines(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
