"""Downloads files that no package repository has, and installs .deb files."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..module import Changes
from . import packages

SECONDS = 900


class Unreachable(Refusal):
    """A file could not be downloaded at all. A wrong checksum is an ordinary Refusal instead."""


def ensure_download(url: str, path: Path, sha256: str | None, changes: Changes, check_mode: bool) -> None:
    """Downloads the file unless it is already there with the right checksum. A partial file never gets its name."""
    if path.exists() and (sha256 or "").lower() in ("", hashlib.sha256(path.read_bytes()).hexdigest()):
        return
    if not check_mode:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.part")
        partial.unlink(missing_ok=True)
        # apt's downloader uses apt's proxy and credentials. It copies a local file only for "copy:", not for "file:".
        fetch = ["/usr/lib/apt/apt-helper", "-o", "Acquire::Retries=1", "download-file", re.sub("^file:", "copy:", url)]
        checksum = [f"SHA256:{sha256.lower()}"] if sha256 else []
        outcome = programs.run([*fetch, str(partial), *checksum], SECONDS)
        if outcome.status:
            reason = re.search(r"^E: Failed to fetch \S+ +(.*)", outcome.stderr, re.MULTILINE)
            kind = Refusal if "Hash Sum mismatch" in outcome.stderr else Unreachable
            raise kind(f"{url} could not be fetched: {reason[1] if reason else outcome.complaint}")
        partial.chmod(0o644)
        os.replace(partial, path)
    changes.note(f"fetch {url}")


def for_this_host(debs: list[str]) -> dict[str, str]:
    """Returns the .deb files that fit this host's architecture, each with its name=version. Refuses if none fits."""
    fitting = ("all", programs.output_of(["dpkg", "--print-architecture"]).strip())
    shown = "--showformat=${Architecture} ${Package}=${Version}"
    rows = {deb: programs.output_of(["dpkg-deb", "--show", shown, deb]).split() for deb in debs}
    own = {deb: wish for deb, (architecture, wish) in rows.items() if architecture in fitting}
    if not own:
        raise Refusal(f"None of the package files is for {fitting[1]}. Add those of that architecture.")
    return own


def ensure_debs(debs: list[str], changes: Changes, check_mode: bool) -> None:
    """Installs the .deb files that fit this host, unless all of them are installed.

    They go in one apt run, because they may depend on each other and Ansible's apt module would take them one by one.
    """
    if check_mode and not all(map(os.path.exists, debs)):
        changes.note(f"install {', '.join(Path(deb).name for deb in debs)}")
        return
    own = for_this_host(debs)
    if missing := packages.missing(list(own.values())):
        changes.note(f"install {', '.join(missing)}")
        if not check_mode:
            packages.install_exactly(list(own))
