"""What is set in MAAS between commissioning and deployment: the network, the disks and the kernel arguments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from ...errors import Refusal
from . import disks, network, tags
from .client import Request
from .records import Machine, Status
from .region import Region
from .settings import Settings

# A request may be needed again, as when MAAS passes a VLAN's MTU on to its parent. More often means a circle.
MAX_REPEATS = 3


def corrections(machine: Machine, settings: Settings, region: Region) -> list[Request]:
    """Raise a Refusal if a rule does not fit the machine."""
    return [
        *network.corrections(machine, settings.network, region),
        *disks.corrections(machine, settings.disks),
        *tags.corrections(machine, settings.kernel_arguments),
    ]


def differences(machine: Machine, settings: Settings, region: Region) -> list[str]:
    """Say what deploying a deployed machine again would change."""
    found = [request.description for request in corrections(machine, settings, region)]
    series, kernel = machine["distro_series"], machine["hwe_kernel"]
    # MAAS forgets both when a release starts.
    if series and series != settings.distro_series.rpartition("/")[2]:
        releases = {image.release for image in region.images_of(settings.distro_series)}
        if series not in releases:
            found.append(f"install {settings.distro_series} in place of {series}")
    if kernel and settings.kernel not in (None, kernel):
        found.append(f"install the kernel {settings.kernel} in place of {kernel}")
    return found


def apply(machine: Machine, settings: Settings, region: Region, note: Callable[[str], None]) -> None:
    """Send one request at a time, each planned from what MAAS shows then. So a lost reply repeats nothing."""
    maas, sent = region.maas, Counter[str]()

    def plan() -> Request | None:
        current = maas.machine(machine["system_id"])
        # MAAS would let an administrator change the network of a machine that somebody has just allocated.
        if current["status"] != Status.READY:
            raise Refusal(f"it became {current['status_name']} while it was being configured. Run this again")
        return next(iter(corrections(current, settings, region)), None)

    def send(request: Request) -> None:
        maas.send_once(request, lambda: plan() != request)

    if settings.kernel_arguments:
        tags.ensure(maas, tags.kernel_tag(settings.kernel_arguments), settings.kernel_arguments)
    previous = None
    while request := plan():
        sent[request.description] += 1
        if request == previous or sent[request.description] > MAX_REPEATS:
            raise Refusal(f"MAAS accepted the request to {request.description}, but does not show it. Set that in MAAS")
        send(request)
        note(request.description)
        previous = request
