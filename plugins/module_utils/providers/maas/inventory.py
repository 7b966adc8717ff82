"""From MAAS's machine records to hosts."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...errors import Refusal, some_of
from ...hardware.catalog import GPU_MODELS, NVIDIA
from ...records import GROUPS
from ..hosts import ROLE_WORDS, SourceHost, groups_of_roles, owned_name, source_host
from .client import CLUSTER, DEPLOYMENT, RACK, ROLE, Maas, Machine


def fetch(options: Mapping[str, Any]) -> list[SourceHost]:
    maas = Maas(options)
    filters = {"status": "deployed", "agent_name": options["cluster"] and owned_name(options["cluster"])}
    machines = maas.machines(**filters | dict(options["filters"]))
    if len(clusters := {annotations_of(machine).get(CLUSTER) for machine in machines} - {None}) > 1:
        raise Refusal(
            f"MAAS has machines of the clusters {some_of(sorted(map(str, clusters)))}. Name one in `cluster`."
        )

    def gpus(machine: Machine) -> list[dict[str, Any]]:
        # The type alone would count the BMC's graphics, and the vendor alone the NVSwitches.
        return maas.listing(
            maas.get(f"nodes/{machine['system_id']}/devices/", {"hardware_type": "gpu", "vendor_id": NVIDIA})
        )

    pool = ThreadPoolExecutor(options["concurrency"])
    try:
        return [
            describe(machine, own, options["subnet"])
            for machine, own in zip(machines, pool.map(gpus, machines), strict=True)
        ]
    finally:
        pool.shutdown(cancel_futures=True)


def annotations_of(machine: Machine) -> dict[str, str]:
    return dict(machine.get("workload_annotations") or machine.get("owner_data") or {})


def address(machine: Machine, subnet: str | None) -> str | None:
    """Without a subnet, that of the boot interface, or of the bond, bridge or VLAN that is built on it."""
    interfaces = {interface["name"]: interface for interface in machine["interface_set"]}
    order = [machine["boot_interface"]["name"]] if machine.get("boot_interface") else []
    for name in order:
        order += [child for child in interfaces.get(name, {}).get("children", []) if child not in order]
    for name in dict.fromkeys([*order, *interfaces]):
        interface = interfaces.get(name, {})
        for link in [*interface.get("links", []), *(interface.get("discovered") or [])]:
            if "." in link.get("ip_address", "") and (subnet is None or _is_in(link, subnet)):
                return str(link["ip_address"])
    return None


def _is_in(link: dict[str, Any], subnet: str) -> bool:
    try:
        return ipaddress.ip_address(link["ip_address"]) in ipaddress.ip_network(subnet, strict=False)
    except ValueError:
        return bool(link.get("subnet", {}).get("name") == subnet)


def describe(machine: Machine, gpus: list[dict[str, Any]], subnet: str | None) -> SourceHost:
    name, notes, tags = machine["hostname"], annotations_of(machine), machine["tag_names"]
    words = (tag.lower().replace("-", "_").partition("railyard_") for tag in tags)
    try:
        roles = groups_of_roles(notes.get(ROLE, "")) + [
            ROLE_WORDS[word] for before, _, word in words if not before and word in ROLE_WORDS
        ]
    except Refusal as error:
        raise Refusal(f"In the annotation {ROLE} of {name}, {error}") from None
    found = address(machine, subnet)
    if subnet and not found and set(roles) & set(GROUPS):
        raise Refusal(f"{name} has no address in the subnet {subnet}. Give it one, or correct `subnet`.")
    places = [("pool", machine["pool"]["name"]), ("zone", machine["zone"]["name"]), *(("tag", tag) for tag in tags)]
    models = Counter(
        GPU_MODELS[gpu["product_id"]].type if gpu["product_id"] in GPU_MODELS else f"gpu_{gpu['product_id']}"
        for gpu in gpus
    )
    return source_host(
        name,
        roles + [re.sub(r"\W", "_", f"maas_{kind}_{value}") for kind, value in places],
        gpu_model=max(models, key=models.__getitem__, default=None),
        gpu_count=len(gpus),
        placement=[notes.get(RACK)],
        ansible_host=found or machine["fqdn"],
        maas_deployment=notes.get(DEPLOYMENT),
        maas_pool=machine["pool"]["name"],
        maas_zone=machine["zone"]["name"],
        maas_tags=tags,
        maas_annotations={key: value for key, value in notes.items() if key.startswith("railyard_")},
        **{
            f"maas_{key}": machine.get(key)
            for key in ("system_id", "fqdn", "status_name", "architecture", "distro_series", "cpu_count", "memory")
        },
    )
