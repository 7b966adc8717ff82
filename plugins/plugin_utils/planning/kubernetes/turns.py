"""A kubelet of another version restarts the control plane's pods on its host, so such hosts take turns."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils.kubernetes import places, static_pods
from .. import identity
from ..context import HostContext
from ..entries import Command
from ..inputs import Inputs
from . import membership


class Turn(TypedDict):
    # An earlier run may have ended with another host still away.
    before: list[Command]
    after: list[Command]


def plan(context: HostContext, version: str) -> Turn | None:
    found = membership.status(context.host)
    if not (found["is_joined"] and found["api_version"]) or found["kubelet_version"] == version:
        return None
    others = [name for name in membership.api_versions(context.inputs) if name != context.host.inventory_name]
    return Turn(before=[_wait(_node_name(context.inputs, name)) for name in others], after=[_wait(context.name)])


def _node_name(inputs: Inputs, inventory_name: str) -> str:
    host = inputs.hosts_by_name.get(inventory_name)
    return identity.node_name(host) if host else inputs.records_by_host[inventory_name]["name"]


def _wait(node: str) -> Command:
    wait = [places.COMMAND, "wait", node]
    return Command(run=wait, unless=[*wait, "--seconds=0"], timeout=2 * static_pods.SECONDS)
