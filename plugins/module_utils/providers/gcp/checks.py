"""What can be known before anything is created."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...errors import Refusal
from ..http import Rejected
from .blueprint import GPUS_PER_NODE, MACHINE_TYPE, Blueprint
from .client import Google, Record

QUOTA = "locations/global/services/compute.googleapis.com/quotaInfos/GPUS-PER-GPU-FAMILY-per-project-region"
FAMILY = "NVIDIA_H100_MEGA"


def check_node_sets(node_sets: list[Record]) -> None:
    if not node_sets:
        raise Refusal("node_sets is empty. Add an entry with a count.")
    for key in ("name", "reservation"):
        values = [each[key] for each in node_sets if each[key]]
        if len(set(values)) < len(values):
            raise Refusal(f"Two entries of node_sets have the same {key}. Give each its own.")
    for each in node_sets:
        name = each["name"]
        if not re.fullmatch(r"[a-z][a-z0-9]{0,15}", name):
            raise Refusal(f"{name!r} cannot be a node set's name. Use up to 16 lower-case letters and digits.")
        if each["count"] < 0:
            raise Refusal(f"The node set {name} has a negative count. Correct it.")
        if each["create_reservation"] and not each["reservation"]:
            raise Refusal(f"The node set {name} has create_reservation. Give its name in `reservation`.")
        if each["spot"] and each["reservation"]:
            raise Refusal(f"The node set {name} is spot and has a reservation. Keep one of the two.")


def check_machine_types(google: Google, blueprint: Blueprint) -> None:
    for machine_type in (MACHINE_TYPE, blueprint.options["controller_type"]):
        if not google.find(f"zones/{blueprint.zone}/machineTypes/{machine_type}"):
            raise Refusal(f"{blueprint.zone} has no {machine_type}. Choose another zone.")


def check_image(options: Mapping[str, Any]) -> None:
    image = options["image"]
    if match := re.search(r"(?:projects/([^/]+)/)?(global/images/.+)", image):
        project = match[1] or options["project"]
        if not Google({**options, "project": project}).find(match[2]):
            raise Refusal(f"There is no image {image}. Correct `image`.")


def check_quota(blueprint: Blueprint) -> list[str]:
    """Returns notices. Google tells the limit, and not how much of it other clusters use."""
    needed = GPUS_PER_NODE * sum(each["count"] for each in blueprint.options["node_sets"] if not each["spot"])
    try:
        rows = Google(blueprint.options, "cloudquotas").get(QUOTA).get("dimensionsInfos", [])
    except Rejected as error:
        return [f"The GPU quota was not checked: the Cloud Quotas API answered {error.status}."]
    fitting = [
        row
        for row in rows
        if row.get("dimensions", {}).get("gpu_family", FAMILY) == FAMILY
        and blueprint.region in row.get("applicableLocations", [])
    ]
    if not fitting:
        return [f"The GPU quota was not checked: Google lists none for {blueprint.region}."]
    limit = int(max(fitting, key=lambda row: len(row.get("dimensions", {}))).get("details", {}).get("value", 0))
    if 0 <= limit < needed:
        raise Refusal(
            f"The quota for {FAMILY} in {blueprint.region} is {limit} GPUs, and this needs {needed}. Ask for more."
        )
    return []


def check_reservation(node_set: Mapping[str, Any], reservation: Record | None, new_nodes: int) -> None:
    name = node_set["reservation"]
    if reservation is None:
        raise Refusal(f"There is no reservation {name} in that zone. Correct it, or set create_reservation.")
    specific = reservation["specificReservation"]
    free = int(specific["count"]) - int(specific.get("inUseCount", 0))
    if specific["instanceProperties"]["machineType"] != MACHINE_TYPE or free < new_nodes:
        found = f"{free} free {specific['instanceProperties']['machineType']}"
        raise Refusal(
            f"The reservation {name} has {found}, and this needs {new_nodes} {MACHINE_TYPE}. Use another too."
        )
