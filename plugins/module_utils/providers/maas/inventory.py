"""From MAAS's machine records to hosts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...errors import Refusal, some_of
from ...hardware.catalog import GPU_MODELS, NVIDIA
from ...records import GROUPS
from ..hosts import ROLE_WORDS, Listing, SourceHost, groups_of_roles, source_host
from . import membership
from .client import Maas
from .membership import CLUSTER, DEPLOYMENT, RACK, ROLE, Seen
from .records import IN_RESCUE, Machine, Status, address, annotations_of, has_lost_an_address
from .region import Region

# In these a member still has its system. Leaving it out would change the cluster, and even who its controller is.
WITH_A_SYSTEM = IN_RESCUE | {
    *(Status.DEPLOYED, Status.BROKEN, Status.TESTING, Status.FAILED_TESTING, Status.FAILED_RELEASING)
}
OUT_OF_SERVICE = "maas_out_of_service"


def fetch(options: Mapping[str, Any]) -> Listing:
    maas, filters = Maas(options), dict(options["filters"])
    machines, warnings = _of_cluster(maas, options) if options["cluster"] else (_deployed(maas, filters), [])

    def gpus(machine: Machine) -> list[dict[str, Any]]:
        # The type alone would count the BMC's graphics, and the vendor alone the NVSwitches.
        return maas.listing(
            maas.get(f"nodes/{machine['system_id']}/devices/", {"hardware_type": "gpu", "vendor_id": NVIDIA})
        )

    pool = ThreadPoolExecutor(options["concurrency"])
    try:
        found = zip(machines, pool.map(gpus, machines), strict=True)
        return Listing([describe(machine, own, options["subnet"]) for machine, own in found], warnings)
    finally:
        pool.shutdown(cancel_futures=True)


def _deployed(maas: Maas, filters: dict[str, Any]) -> list[Machine]:
    machines = maas.machines(**{"status": "deployed"} | filters)
    if len(clusters := {annotations_of(machine).get(CLUSTER) for machine in machines} - {None}) > 1:
        raise Refusal(
            f"MAAS has machines of the clusters {some_of(sorted(map(str, clusters)))}. Name one in `cluster`."
        )
    return machines


def _of_cluster(maas: Maas, options: Mapping[str, Any]) -> tuple[list[Machine], list[str]]:
    """Return the machines, and warnings."""
    filters = dict(options["filters"])
    warnings: list[str] = []
    members = membership.members(maas, options["cluster"], **filters)
    if "status" not in filters:
        members = [seen for seen in members if seen.machine["status"] in WITH_A_SYSTEM]
    owners = sorted({seen.owner for seen in members if seen.owner})
    if options["owners"]:
        owners = options["owners"]
    elif len(owners) > 1:
        owners, warnings = _settle_owners(maas, members, owners)
    return [seen.machine for seen in members if seen.owner in (None, *owners)], warnings


def _settle_owners(maas: Maas, members: list[Seen], owners: list[str]) -> tuple[list[str], list[str]]:
    """Two administrators may have built one cluster. Where each has a controller, there are two of one name."""
    cause = f"The MAAS users {some_of(owners)} all have machines under this cluster's name"
    with_controller = {seen.owner for seen in members if seen.owner and "slurm_controller" in _roles(seen.machine)}
    if len(with_controller) < 2:
        return owners, [f"{cause}, and all are listed. Say in `owners` whose count."]
    user = Region(maas).user.name
    if user not in with_controller:
        raise Refusal(f"{cause}. Say in `owners` whose count.")
    return [user], [f"{cause}, and only those of {user} are listed. Say in `owners` whose count."]


def _condition(machine: Machine) -> str | None:
    """Say why a machine is out of service, if it is."""
    if machine["status"] != Status.DEPLOYED:
        return machine["status_name"] if machine["status"] in WITH_A_SYSTEM else None
    # Marking a machine broken clears its series, and marking it fixed does not bring that back.
    if not machine["distro_series"] and (has_lost_an_address(machine) or machine["power_state"] == "off"):
        return "marked fixed, and waiting for provision"
    return None


def _roles(machine: Machine) -> list[str]:
    words = (tag.lower().replace("-", "_").partition("railyard_") for tag in machine["tag_names"])
    tagged = [ROLE_WORDS[word] for before, _, word in words if not before and word in ROLE_WORDS]
    try:
        return groups_of_roles(annotations_of(machine).get(ROLE, "")) + tagged
    except Refusal as error:
        raise Refusal(f"In the annotation {ROLE} of {machine['hostname']}, {error}") from None


def describe(machine: Machine, gpus: list[dict[str, Any]], subnet: str | None) -> SourceHost:
    name, notes, tags, groups = machine["hostname"], annotations_of(machine), machine["tag_names"], _roles(machine)
    found = address(machine, subnet)
    if _condition(machine):
        groups.append(OUT_OF_SERVICE)
    elif subnet and not found and set(groups) & set(GROUPS):
        raise Refusal(f"{name} has no address in the subnet {subnet}. Give it one, or correct `subnet`.")
    places = [("pool", machine["pool"]["name"]), ("zone", machine["zone"]["name"]), *(("tag", tag) for tag in tags)]
    models = Counter(
        GPU_MODELS[gpu["product_id"]].type if gpu["product_id"] in GPU_MODELS else f"gpu_{gpu['product_id']}"
        for gpu in gpus
    )
    return source_host(
        name,
        groups + [re.sub(r"\W", "_", f"maas_{kind}_{value}") for kind, value in places],
        gpu_model=max(models, key=models.__getitem__, default=None),
        gpu_count=len(gpus),
        placement=[notes.get(RACK)],
        ansible_host=found or machine["fqdn"],
        maas_deployment=notes.get(DEPLOYMENT),
        maas_condition=_condition(machine),
        maas_pool=machine["pool"]["name"],
        maas_zone=machine["zone"]["name"],
        maas_tags=tags,
        maas_annotations={key: value for key, value in notes.items() if key.startswith("railyard_")},
        **{
            f"maas_{key}": machine.get(key)
            for key in ("system_id", "fqdn", "status_name", "architecture", "distro_series", "cpu_count", "memory")
        },
    )
