"""Files from outside the package repositories, and the packages among them."""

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
    """As opposed to a file that arrived and is wrong."""


def ensure_download(url: str, path: Path, sha256: str | None, changes: Changes, check_mode: bool) -> None:
    if path.exists() and (sha256 or "").lower() in ("", hashlib.sha256(path.read_bytes()).hexdigest()):
        return
    if not check_mode:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.part")
        partial.unlink(missing_ok=True)
        # apt's own fetcher goes through apt's proxy and credentials. For a local file, only copy: leaves a copy.
        fetch = ["/usr/lib/apt/apt-helper", "-o", "Acquire::Retries=1", "download-file", re.sub("^file:", "copy:", url)]
        outcome = programs.run([*fetch, str(partial), *[f"SHA256:{(sha256 or '').lower()}"] * bool(sha256)], SECONDS)
        if outcome.status:
            reason = re.search(r"^E: Failed to fetch \S+ +(.*)", outcome.stderr, re.MULTILINE)
            kind = Refusal if "Hash Sum mismatch" in outcome.stderr else Unreachable
            raise kind(f"{url} could not be fetched: {reason[1] if reason else outcome.complaint}")
        partial.chmod(0o644)
        os.replace(partial, path)
    changes.note(f"fetch {url}")


def for_this_host(debs: list[str]) -> dict[str, str]:
    """Maps each file of this host's architecture to its name=version."""
    fitting = ("all", programs.output_of(["dpkg", "--print-architecture"]).strip())
    shown = "--showformat=${Architecture} ${Package}=${Version}"
    rows = {deb: programs.output_of(["dpkg-deb", "--show", shown, deb]).split() for deb in debs}
    own = {deb: wish for deb, (architecture, wish) in rows.items() if architecture in fitting}
    if not own:
        raise Refusal(f"None of the package files is for {fitting[1]}. Add those of that architecture.")
    return own


def ensure_debs(debs: list[str], changes: Changes, check_mode: bool) -> None:
    """In one apt run, because they may depend on each other. Ansible's apt module takes them one by one."""
    if check_mode and not all(map(os.path.exists, debs)):
        changes.note(f"install {', '.join(Path(deb).name for deb in debs)}")
        return
    own = for_this_host(debs)
    if missing := packages.missing(list(own.values())):
        changes.note(f"install {', '.join(missing)}")
        if not check_mode:
            packages.install_exactly(list(own))
