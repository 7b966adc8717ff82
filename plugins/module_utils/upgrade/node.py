"""Changes the driver, kernel and packages of one idle node, and records the old versions for a rollback."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, TypedDict, cast

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..hardware.sysfs import read_text
from ..host import packages
from ..host.stack_survey import DRIVER_CHOICE_FILE
from ..records import RECORD_FORMAT, DriverChoice
from ..store import read_record
from . import targets
from .targets import Versions

PROGRESS = Path("/var/lib/railyard-upgrade/progress.json")
# Tells the driver's packages by their version, 400 to 999, which no other NVIDIA software has.
_DRIVER_PACKAGE = re.compile(
    r"^(?!not-installed)\S+ ((?:nvidia-driver-pinning|linux-modules-nvidia)-\S+"
    r"|(?:\S*nvidia|(?:lib)?(?:x?nv|cuda))\S*(?= (?:\d:)?[4-9]\d\d\.))",
    re.MULTILINE,
)


class Progress(TypedDict):
    format: int
    # What the node had before its last upgrade, and what that upgrade was to change.
    previous: Versions
    change: Versions
    finished: bool


def progress() -> Progress | None:
    return cast(Progress, read_record(PROGRESS, Progress)) if PROGRESS.exists() else None


def present(package_wishes: list[str]) -> Versions:
    loaded = read_text(Path("/sys/module/nvidia/version")) or None
    driver: dict[str, Any] | None = None
    if DRIVER_CHOICE_FILE.exists():
        choice = read_record(DRIVER_CHOICE_FILE, DriverChoice)
        driver = {key: choice[key] for key in ("origin", "branch", "modules")}
        driver["version"] = choice["version"] if choice["installing"] else loaded
    elif loaded:
        driver = {"origin": "existing", "branch": int(loaded[:3]), "version": loaded}
    installed = packages.installed([wish.partition("=")[0] for wish in package_wishes])
    kernel = programs.output_of(["uname", "-r"]).strip()
    return Versions(driver=driver, kernel=kernel, packages=[f"{each.name}={each.version}" for each in installed])


def to_change(wish: Versions, rollback: bool) -> Versions:
    targets.check_wish(wish)
    if rollback:
        wish = last["previous"] if (last := progress()) else targets.nothing()
    return targets.changes(wish, present(wish["packages"]), packages.missing(wish["packages"]))


def check_offered(change: Versions) -> None:
    """Refuses if apt cannot get the new versions. It runs before the node is drained."""
    if not any(change.values()):
        return
    packages.update_lists()
    for wish in packages.missing(_kernel_packages(change["kernel"]) + change["packages"]):
        packages.newest_offered(wish)
    driver, now = change["driver"], present([])["driver"]
    if driver and driver["version"] and now and now["origin"] == driver["origin"]:
        listed = programs.run(["apt", "list", f"?version(^{driver['version']}-)"]).stdout
        if not re.search(r"^nvidia-\S*(dkms|utils)", listed, re.MULTILINE):
            raise Refusal(f"No repository has driver {driver['version']}. Correct nvidia_driver_version.")


def begin(change: Versions, rollback: bool) -> bool:
    """Records the present versions, removes the old driver, and installs the new kernel and packages.

    The role nvidia installs the new driver afterwards. Returns whether the node must reboot first.
    """
    last = progress()
    if any(change.values()):
        now = present(change["packages"])
        previous = last["previous"] if last and (rollback or not last["finished"]) else now
        # A second attempt may name more packages than the first.
        named = {package.partition("=")[0] for package in previous["packages"]}
        previous["packages"] += [package for package in now["packages"] if package.partition("=")[0] not in named]
        _save(Progress(format=RECORD_FORMAT, previous=previous, change=change, finished=False))
    if change["driver"]:
        _remove_driver(change["driver"])
    if wishes := packages.missing(_kernel_packages(change["kernel"]) + change["packages"]):
        packages.install_exactly(wishes)
    if rollback and last and last["change"]["kernel"] not in (None, last["previous"]["kernel"]):
        _remove_kernel(str(last["change"]["kernel"]))
    lacks_reboot = bool(last and not last["finished"] and last["change"]["packages"])
    # A new driver brings a reboot of its own.
    return bool(change["kernel"] or ((change["packages"] or lacks_reboot) and not change["driver"]))


def finish() -> None:
    last = progress()
    if last is None or last["finished"]:
        return
    if wrong := targets.described(to_change(last["change"], rollback=False)):
        now = ", ".join(targets.described(present(last["change"]["packages"])))
        raise Refusal(f"It should run {', '.join(wrong)}, and runs {now}. Mend that, or set upgrade_rollback.")
    _save(last | {"finished": True})


def _remove_driver(next_driver: dict[str, Any]) -> None:
    """Purges the driver and records the next. apt cannot upgrade it, since package names differ between branches."""
    packages.finish_interrupted()
    listing = programs.output_of(["dpkg-query", "-W", "-f", "${db:Status-Status} ${binary:Package} ${Version}\n"])
    packages.purge(_DRIVER_PACKAGE.findall(listing))
    choice = {"format": RECORD_FORMAT, **next_driver, "installing": True, "upgrading": True}
    write_atomically(DRIVER_CHOICE_FILE, json.dumps(choice).encode(), 0o644)


def _kernel_packages(kernel: str | None) -> list[str]:
    if not kernel:
        return []
    # On Ubuntu, the RDMA drivers are in a package of their own.
    extra = ["modules-extra"] if packages.installed(["linux-modules-extra-*"]) else []
    return [f"linux-{part}-{kernel}=*" for part in ("image", "headers", *extra)]


def _remove_kernel(kernel: str) -> None:
    """For a rollback: the boot loader would keep starting the newer kernel."""
    packages.purge([package.name for package in packages.installed([f"linux-*-{kernel}"])])


def _save(new: Progress) -> None:
    write_atomically(PROGRESS, json.dumps(new, indent=1).encode())
