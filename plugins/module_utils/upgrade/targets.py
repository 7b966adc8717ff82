"""What an upgrade has to change on one node. It touches nothing."""

from __future__ import annotations

import re
from typing import Any, TypedDict

from ..errors import Refusal


class Versions(TypedDict):
    """The versions that a node has or should have. In a target, a part that is None or empty stays as it is."""

    # Its origin, branch, modules and version.
    driver: dict[str, Any] | None
    kernel: str | None
    # Each as name=version.
    packages: list[str]


def nothing() -> Versions:
    return Versions(driver=None, kernel=None, packages=[])


def check_wish(wish: Versions) -> None:
    if wish["kernel"] and not re.fullmatch(r"\d+\.\d+[\w.+-]+", wish["kernel"], re.ASCII):
        raise Refusal(f"upgrade_kernel cannot be {wish['kernel']!r}. Write it as `uname -r` prints it.")
    for package in wish["packages"]:
        if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+=[\w.+:~*-]+", package, re.ASCII):
            raise Refusal(f"upgrade_packages cannot hold {package!r}. Write name=version, such as doca-ofed=3.3.*.")


def changes(wish: Versions, present: Versions, lacking_packages: list[str]) -> Versions:
    kernel = wish["kernel"] if wish["kernel"] != present["kernel"] else None
    wanted, driver = wish["driver"], present["driver"]
    differs = bool(wanted and driver and any(wanted[key] not in (None, value) for key, value in driver.items()))
    if driver and driver["origin"] == "existing":
        if differs:
            raise Refusal("Its driver came with its image, so there would be no way back. Change it in the image.")
        return Versions(driver=None, kernel=kernel, packages=lacking_packages)
    # A new kernel needs the driver's modules again, and that is no reason for its version to move.
    return Versions(driver=wanted if differs else driver if kernel else None, kernel=kernel, packages=lacking_packages)


def described(change: Versions) -> list[str]:
    driver = change["driver"]
    return [
        *([f"driver {driver['version'] or driver['branch']}"] if driver else []),
        *([f"kernel {change['kernel']}"] if change["kernel"] else []),
        *change["packages"],
    ]
