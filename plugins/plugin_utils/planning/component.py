"""What a component declares about itself. Each module of plugin_utils/components has one, named COMPONENT."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...module_utils.errors import Finding
from .context import ClusterContext, HostContext
from .inputs import Inputs, Settings
from .shapes import Shape


class Package(NamedTuple):
    name: str
    # When apt can be asked about it: now, once the archive's components are on, or only after the run has added a
    # repository or a pin.
    known_to_apt: Literal["now", "with_components", "later"] = "now"
    # For a large one: its download and install together, on the safe side. It counts where apt could not be asked.
    estimated_mib: int = 0


class Setback(NamedTuple):
    """What the summary says when a step that the cluster can do without was given up."""

    cause: str
    fix: str


@dataclass(frozen=True)
class Component:
    # Its plan for one host, which its role reads as ROLE_plan. None means that there is nothing to do on that host.
    # It raises Refusal for a host that cannot have what the variables ask for.
    plan_host: Callable[[HostContext], Mapping[str, object] | None] | None = None
    # What is the same for every host, which its role reads as ROLE_cluster_plan.
    plan_cluster: Callable[[ClusterContext], Mapping[str, object] | None] | None = None
    # Whether the role can be applied to a host that is in no cluster.
    works_alone: bool = False
    # What it installs. Preflight asks apt about these, and an image has them.
    packages: Callable[[HostContext], Iterable[Package]] | None = None

    # While this group has no host, its variables are not read, so they may be another program's.
    needs_group: str | None = None
    # Its variables are those of its role's argument spec. These have one value, which is the first controller's.
    cluster_wide: tuple[str, ...] = ()
    # Each host reads these itself, and all must agree.
    same_everywhere: tuple[str, ...] = ()
    # False when they may hold secrets or whole files, which must stay out of what discovery returns.
    is_read_by_discovery: bool = True
    # Limits, by variable or by `variable.option`.
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    ranges: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    # Other rules for one host's values. It may replace a bad value, so that planning can list the other problems.
    check_values: Callable[[Settings], list[Finding]] | None = None
    # Rules for the cluster-wide values. A problem stops the run.
    check_cluster_values: Callable[[Inputs], list[Finding]] | None = None

    # The results that its role registers. The summary and the playbook upgrade read these two kinds.
    idle_results: tuple[str, ...] = ()
    optional_results: Mapping[str, Setback] = field(default_factory=dict)
    # The one that tells other roles how this role did, through the lookup railyard.gpu.outcome.
    main_result: str | None = None
