"""Which machines are a cluster's.

Allocation sets the agent name, so it is there even when the reply is lost. MAAS clears it when a release starts, even
one that then fails, and when a machine is marked broken. The annotations last until a release ends. So either counts.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ..hosts import owned_name
from .client import Maas
from .records import NOT_COMMISSIONED, Machine, Status, annotations_of

# Workload annotations. Machines that version 0.1.0 deployed lack the last.
CLUSTER, ROLE, RACK, DEPLOYMENT, OWNER = (
    f"railyard_{word}" for word in ("cluster", "role", "rack", "deployment", "owner")
)


class Seen(NamedTuple):
    """A machine as one look found it. A member may still belong to another user's cluster of the same name."""

    machine: Machine
    is_member: bool
    has_agent_name: bool

    @property
    def owner(self) -> str | None:
        """MAAS 3.4 clears the owner of a machine that is marked broken."""
        return self.machine["owner"] or annotations_of(self.machine).get(OWNER)


def judge(machine: Machine, cluster: str, has_agent_name: bool) -> Seen:
    # Either mark can outlive an allocation that ended without a release, for example in a passed test.
    is_free = machine["status"] == Status.READY or machine["status"] in NOT_COMMISSIONED
    # Whatever clears the agent name clears the series too. With a series, somebody has deployed it since.
    has_annotation = annotations_of(machine).get(CLUSTER) == cluster and not machine["distro_series"]
    return Seen(machine, not is_free and (has_agent_name or has_annotation), has_agent_name)


def look_up(maas: Maas, cluster: str, key: str, values: list[str]) -> list[Seen]:
    """Find machines by `hostname` or by `id`, whether they are members or not."""
    marked = maas.machines_with(key, values, agent_name=owned_name(cluster))
    found = {machine["hostname"] if key == "hostname" else machine["system_id"] for machine in marked}
    others = maas.machines_with(key, [value for value in values if value not in found])
    return [judge(machine, cluster, True) for machine in marked] + [judge(each, cluster, False) for each in others]


def members(maas: Maas, cluster: str, **filters: Any) -> list[Seen]:
    """MAAS cannot filter by annotation and does not return the agent name, so this takes two listings."""
    machines = maas.machines(**filters)
    marked = {
        machine["system_id"]: machine for machine in maas.machines(**filters | {"agent_name": owned_name(cluster)})
    }
    # The later listing is the fresher one.
    latest = {machine["system_id"]: machine for machine in machines} | marked
    seen = (judge(machine, cluster, system_id in marked) for system_id, machine in latest.items())
    return [each for each in seen if each.is_member]
