"""Turning on components of the system's own archive, such as Debian's contrib."""

from __future__ import annotations

import re
from pathlib import Path

APT = Path("/etc/apt")
SYSTEM_SOURCES = ("sources.list", "sources.list.d/debian.sources", "sources.list.d/ubuntu.sources")
_WITH_MAIN = re.compile(r"^((?:deb[ \t]|Components:)[^#\n]*?[ \t]main\b[^#\n]*?)([ \t]*(?:#.*)?)$", re.MULTILINE)


def with_components(text: str, components: list[str]) -> str:
    """In place: a second entry for the same archive would have to repeat its signing options exactly."""

    def extend(entry: re.Match[str]) -> str:
        return " ".join([entry[1], *(name for name in components if name not in entry[1].split())]) + entry[2]

    return _WITH_MAIN.sub(extend, text)


def system_sources() -> list[Path]:
    return [APT / name for name in SYSTEM_SOURCES if (APT / name).exists()]


def foreign_urls() -> list[str]:
    """The repositories that someone other than Railyard has set up, without any credentials."""
    paths = [*APT.glob("sources.list"), *APT.glob("sources.list.d/*.list"), *APT.glob("sources.list.d/*.sources")]
    texts = (path.read_text(errors="replace") for path in paths if not path.name.startswith("railyard-"))
    lines = (line.partition("#")[0] for text in texts for line in text.splitlines())
    urls = (url for line in lines for url in re.findall(r"\b(?:https?|file):/\S+", line))
    return sorted({re.sub(r"//[^/]*@", "//", url).rstrip("/") for url in urls})
