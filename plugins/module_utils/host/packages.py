"""Asks dpkg and apt what is installed, and does the installs that Ansible's apt module cannot."""

from __future__ import annotations

import os
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from .. import programs
from ..errors import Refusal

APT_LISTS = Path("/var/lib/apt/lists")
LISTS_FRESH_SECONDS = 3600
APT_SECONDS = 3600
# How long to wait for another apt, such as the nightly one on a host that has just been deployed.
LOCK_SECONDS = 600
DPKG_LOCKS = (Path("/var/lib/dpkg/lock-frontend"), Path("/var/lib/dpkg/lock"))
LOCK_IS_TAKEN = re.compile(r"Could not get lock|lock was locked by|is locked by another process")
# Downloads, and the operator's package files.
CACHE = "/var/cache/railyard"
# On Ubuntu, needrestart would otherwise restart services after apt, under running jobs.
APT_ENVIRONMENT = {"NEEDRESTART_SUSPEND": "1", "DEBIAN_FRONTEND": "noninteractive"}
APT_GET = ["apt-get", "-yq", "-o", "DPkg::Lock::Timeout=600", "-o", "DPkg::Options::=--force-confold"]
# Ansible's apt module writes this file for the length of an install, and leaves it there when it is cut off.
START_POLICY = Path("/usr/sbin/policy-rc.d")
# The exit status in our policy-rc.d. A shell reduces it to 101, "forbidden"; the extra 256 shows that the file is ours.
FORBID_STARTS = 101 + 256


class Package(NamedTuple):
    name: str
    version: str
    held: bool

    def matches(self, wish: str) -> bool:
        """Whether this package fits `wish`, which is a name or name=version. Both parts may have wildcards."""
        name, _, version = wish.partition("=")
        return fnmatchcase(self.name, name) and fnmatchcase(self.version, version or "*")


def installed(wishes: Sequence[str]) -> list[Package]:
    """Returns the installed packages that fit any of the wishes."""
    if not wishes:
        return []
    columns = "${db:Status-Status} ${db:Status-Want} ${Package} ${Version}\n"
    listing = programs.run(["dpkg-query", "-W", "-f", columns, "--", *(wish.partition("=")[0] for wish in wishes)])
    # It exits 1 when any name is unknown, and still lists the others. Preflight refuses a system that lacks it.
    if listing.status not in (0, 1, programs.NOT_FOUND):
        raise Refusal(f"dpkg cannot tell what is installed: {listing.complaint}. Mend that, and run this again.")
    rows = (line.split() for line in listing.stdout.splitlines())
    present = (Package(row[2], row[3], row[1] == "hold") for row in rows if row[0] == "installed")
    return [package for package in present if any(map(package.matches, wishes))]


def installed_versions(wishes: Sequence[str]) -> dict[str, str]:
    return {package.name: package.version for package in installed(wishes)}


def missing(wishes: Sequence[str]) -> list[str]:
    """Returns the wishes that no installed package fits."""
    present = installed(wishes)
    return sorted({wish for wish in wishes if not any(package.matches(wish) for package in present)})


def install_exactly(
    wishes: Sequence[str], may_remove: bool = False, environment: Mapping[str, str] | None = None
) -> None:
    """Installs .deb files, or packages given as name=version, even if that is a downgrade or they are held.

    Ansible's apt module cannot, because NVIDIA's pins outrank the version that it asks for.
    """
    finish_interrupted()
    if lists_are_stale():
        update_lists()
    options = ["--no-install-recommends", "--allow-downgrades", "--allow-change-held-packages"]
    if not may_remove:
        options.append("--no-remove")
    exact = [wish if wish.startswith("/") else newest_offered(wish) for wish in wishes]
    run_when_unlocked([*APT_GET, "install", *options, *exact], {**APT_ENVIRONMENT, **(environment or {})})


def update_lists() -> None:
    run_when_unlocked([*APT_GET, "update"])


def hold(names: Sequence[str]) -> None:
    run_when_unlocked(["apt-mark", "hold", *names])


def run_when_unlocked(argv: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
    """Runs an apt command, and tries again for up to LOCK_SECONDS while another apt holds a lock.

    apt's own DPkg::Lock::Timeout covers only dpkg's lock during an install; on every other lock, apt gives up at once.
    """
    deadline = time.monotonic() + LOCK_SECONDS
    while (outcome := programs.run(argv, APT_SECONDS, environment)).status:
        if not LOCK_IS_TAKEN.search(outcome.stderr) or time.monotonic() > deadline:
            raise Refusal(f"`{shlex.join(argv)}` failed: {outcome.complaint}")
        time.sleep(2)


def purge(names: Sequence[str]) -> None:
    if names:
        run_when_unlocked([*APT_GET, "purge", "--allow-change-held-packages", *names], APT_ENVIRONMENT)


def apt_is_free() -> bool:
    """Whether no apt or dpkg is at work.

    unattended-upgrades is recognised by its lock and not by its name, because a process of that name always runs,
    waiting for the shutdown.
    """
    return programs.run(["pidof", "apt-get", "dpkg"]).status != 0 and not any(map(is_locked, DPKG_LOCKS))


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            os.lockf(file.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except (BlockingIOError, PermissionError):
        return True
    return False


def start_policy_was_left() -> bool:
    """Whether an interrupted install left Railyard's policy-rc.d behind.

    While that file is there, a package's security update does not restart its service.
    """
    is_ours = START_POLICY.is_file() and START_POLICY.read_bytes().endswith(b"\nexit %d\n" % FORBID_STARTS)
    return is_ours and apt_is_free()


def finish_interrupted() -> None:
    """Waits for any apt that is still running, and then configures the packages that an interrupted one left."""
    if programs.wait_for(apt_is_free, LOCK_SECONDS) and any(Path("/var/lib/dpkg/updates").iterdir()):
        programs.run(["dpkg", "--force-confold", "--configure", "--pending"], APT_SECONDS, APT_ENVIRONMENT)


def newest_offered(wish: str) -> str:
    """Returns name=version for the newest available version that fits name=pattern, or refuses."""
    name, _, pattern = wish.partition("=")
    offered = [line.split("|")[1].strip() for line in programs.output_of(["apt-cache", "madison", name]).splitlines()]
    if fitting := [version for version in offered if fnmatchcase(version, pattern)]:
        return f"{name}={fitting[0]}"
    raise Refusal(f"No repository has {wish}. They offer: {', '.join(offered[:8]) or 'no such package'}.")


def lists_are_stale() -> bool:
    """Whether apt's package lists are missing, more than an hour old, or older than its sources."""
    if not any(APT_LISTS.glob("*Packages*")) or not (APT_LISTS / "partial").exists():
        return True
    updated = (APT_LISTS / "partial").stat().st_mtime
    sources = [*Path("/etc/apt").glob("sources.list"), *Path("/etc/apt").glob("sources.list.d/*")]
    return updated < max([time.time() - LISTS_FRESH_SECONDS, *(path.stat().st_mtime for path in sources)])
