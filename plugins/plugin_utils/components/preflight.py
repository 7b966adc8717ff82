"""The variables that describe the cluster and its hosts as a whole."""

from __future__ import annotations

import ipaddress

from ...module_utils.errors import Finding
from ..planning.component import Component
from ..planning.inputs import Settings
from ..planning.shapes import LABEL


def check_values(settings: Settings) -> list[Finding]:
    try:
        ipaddress.IPv4Network(settings["railyard_network"] or "0.0.0.0/0", strict=False)
    except ValueError:
        settings["railyard_network"] = None
        return [Finding("", "railyard_network is not an IPv4 network", "Write it like 10.1.0.0/16.")]
    return []


COMPONENT = Component(
    works_alone=True,
    cluster_wide=("railyard_cluster_name",),
    shapes={"railyard_placement": LABEL},
    check_values=check_values,
)
