"""apt's sources and pins, and turning on components of the system's own archive, such as Debian's contrib."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from pathlib import Path

APT = Path("/etc/apt")
SYSTEM_SOURCES = ("sources.list", "sources.list.d/debian.sources", "sources.list.d/ubuntu.sources")
_WITH_MAIN = re.compile(r"^((?:deb[ \t]|Components:)[^#\n]*?[ \t]main\b[^#\n]*?)([ \t]*(?:#.*)?)$", re.MULTILINE)


def with_components(text: str, components: list[str]) -> str:
    """Returns a sources file's text with the components added to each entry that has `main`.

    Entries are edited in place, because a second entry for the same archive would have to repeat its signing options
    exactly.
    """

    def extend(entry: re.Match[str]) -> str:
        return " ".join([entry[1], *(name for name in components if name not in entry[1].split())]) + entry[2]

    return _WITH_MAIN.sub(extend, text)


def system_sources() -> list[Path]:
    """Returns the files that list the distribution's own archive."""
    return [APT / name for name in SYSTEM_SOURCES if (APT / name).exists()]


def has_components(components: list[str]) -> bool:
    """Whether the distribution's archive already has all these components turned on."""
    texts = (path.read_text(errors="replace") for path in system_sources())
    return all(with_components(text, components) == text for text in texts)


def foreign_urls() -> list[str]:
    """Returns the addresses of the repositories that Railyard did not set up, without any credentials."""
    paths = [*APT.glob("sources.list"), *APT.glob("sources.list.d/*.list"), *APT.glob("sources.list.d/*.sources")]
    return _urls([path for path in paths if not path.name.startswith("railyard-")])


def own_urls() -> list[str]:
    """Returns the addresses of the repositories that Railyard set up."""
    return _urls(list(APT.glob("sources.list.d/railyard-*.sources")))


def _urls(paths: list[Path]) -> list[str]:
    stanzas = (stanza for path in paths for stanza in _stanzas(path) if _field(stanza, "Enabled").lower() != "no")
    urls = (url for stanza in stanzas for url in re.findall(r"\b(?:https?|file):/\S+", stanza))
    return sorted({without_credentials(url).rstrip("/") for url in urls})


def forbidding_pins(names: list[str]) -> list[str]:
    """Returns the apt preference files that forbid one of these packages, by giving it a priority below zero."""
    return [
        str(path)
        for path in sorted([*APT.glob("preferences"), *APT.glob("preferences.d/*")])
        if path.is_file()
        and any(
            fnmatchcase(name, pattern)
            for stanza in _stanzas(path)
            if _field(stanza, "Pin-Priority").startswith("-")
            for pattern in _field(stanza, "Package").split()
            for name in names
        )
    ]


def without_credentials(text: str) -> str:
    """Removes the user name and password from every address in the text."""
    return re.sub(r"//[^/\s]*@", "//", text)


def _stanzas(path: Path) -> list[str]:
    lines = path.read_text(errors="replace").splitlines()
    return re.split(r"\n\s*\n", "\n".join(line.partition("#")[0] for line in lines if not line.startswith("#")))


def _field(stanza: str, name: str) -> str:
    found = re.search(rf"^{name}:(.*)", stanza, re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else ""
