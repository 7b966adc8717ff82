"""What the roles that install a chart share."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils.kubernetes import places
from .. import apt_settings
from ..context import ClusterContext
from ..entries import Command, Download
from . import releases


class Helm(TypedDict):
    program: str
    # For the first controller. They are empty when it is not in the run, or no chart is wanted.
    downloads: list[Download]
    commands: list[Command]
    environment: dict[str, str]


def plan(cluster: ClusterContext, is_wanted: bool) -> Helm:
    helm = Helm(program=f"{places.PROGRAMS}/helm-{releases.HELM}/helm", downloads=[], commands=[], environment={})
    if is_wanted and (context := cluster.hosts.get(str(cluster.inputs.controller))):
        _, download, unpack = context.ask(releases.helm)
        helm["downloads"], helm["commands"] = [download], [unpack]
        helm["environment"] = apt_settings.proxy_environment(context.host.settings, servers(cluster))
    return helm


def servers(cluster: ClusterContext) -> list[str]:
    addresses = {node["inventory_name"]: node["address"] for node in cluster.all_records.values()}
    return [addresses[name] for name in cluster.inputs.control_plane if name in addresses]
