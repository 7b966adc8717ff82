"""Kueue, and its queues."""

from __future__ import annotations

from collections import Counter
from typing import Any, TypedDict

from ...module_utils.errors import Finding
from ...module_utils.kubernetes import places
from ...module_utils.kubernetes.api import Object
from ...module_utils.kubernetes.charts import Chart
from ...module_utils.records import CONTROL_PLANE, Node
from ..planning.component import Component
from ..planning.context import ClusterContext, HostContext
from ..planning.inputs import Inputs
from ..planning.kubernetes import addons, helm, membership, record
from ..planning.shapes import CHART, NAMESPACE, VERSION

API, FLAVOR = "kueue.x-k8s.io/v1beta2", "railyard"
# Kueue admits only jobs whose every resource has a quota. The queues share out GPUs, so these are out of reach.
UNLIMITED = {"cpu": "1M", "memory": "10Pi", "ephemeral-storage": "10Pi", addons.RDMA_RESOURCE: "1M"}
MOST_SWITCH_LEVELS = 6


class ClusterPlan(TypedDict):
    helm: helm.Helm
    charts: list[Chart]
    unwanted_charts: list[Chart]
    objects: list[Object]


def plan_host(context: HostContext) -> None:
    settings = context.inputs.settings
    if settings["kueue_enabled"]:
        context.fetches[f"{settings['kueue_chart']} {settings['kueue_version']}, with its image"] = "kueue_chart"


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    settings = cluster.inputs.settings
    if not cluster.inputs.control_plane:
        return None
    chart = Chart(
        release="kueue",
        namespace=places.KUEUE_NAMESPACE,
        source=settings["kueue_chart"],
        version=settings["kueue_version"],
        values=settings["kueue_values"],
    )
    workers = list(filter(membership.is_worker, cluster.all_records.values()))
    return ClusterPlan(
        helm=helm.plan(cluster, settings["kueue_enabled"]),
        charts=[chart] if settings["kueue_enabled"] else [],
        unwanted_charts=[] if settings["kueue_enabled"] else [chart],
        objects=_objects(settings["kueue_queues"], workers) if settings["kueue_enabled"] else [],
    )


def check(inputs: Inputs) -> list[Finding]:
    queues = inputs.settings["kueue_queues"]
    twice = [name for name, count in Counter(queue["name"] for queue in queues).items() if count > 1]
    problems = [Finding("", f"kueue_queues has two queues called {name}", "Keep one.") for name in twice]
    for queue in queues:
        if unknown := sorted(set(queue["namespaces"]) - set(inputs.settings["kubernetes_namespaces"])):
            cause = f"The queue {queue['name']} is for the namespace {unknown[0]}, which Railyard does not know"
            problems.append(Finding("", cause, "Add it to kubernetes_namespaces."))
        if queue["max_gpus"] is not None and queue["max_gpus"] < queue["gpus"]:
            problems.append(Finding("", f"The queue {queue['name']} has fewer max_gpus than gpus", "Raise it."))
    return problems


def _objects(queues: list[dict[str, Any]], workers: list[Node]) -> list[Object]:
    with_gpus = [node for node in workers if places.GPU_COUNT_LABEL in node["kubernetes"]["labels"]]
    # Kueue leaves out a node that lacks one of the levels.
    depth = min([MOST_SWITCH_LEVELS, *(len(node["switches"]) for node in workers)]) if workers else 0
    levels = [*(record.SWITCH.format(level) for level in range(depth, 0, -1)), "kubernetes.io/hostname"]
    gpus = sum(int(node["kubernetes"]["labels"][places.GPU_COUNT_LABEL]) for node in with_gpus)
    everything = {"name": "default", "namespaces": ["default"], "gpus": gpus, "max_gpus": None}
    flavor = {"nodeLabels": {"kubernetes.io/os": "linux"}, "topologyName": FLAVOR}
    return [
        addons.new(API, "Topology", FLAVOR, spec={"levels": [{"nodeLabel": level} for level in levels]}),
        addons.new(API, "ResourceFlavor", FLAVOR, spec=flavor),
        *(each for queue in queues or [everything] for each in _queue(queue)),
    ]


def _queue(queue: dict[str, Any]) -> list[Object]:
    name, gpus = queue["name"], {"name": places.GPU_RESOURCE, "nominalQuota": queue["gpus"]}
    if queue["max_gpus"] is not None:
        gpus["borrowingLimit"] = queue["max_gpus"] - queue["gpus"]
    resources = [gpus, *({"name": kind, "nominalQuota": quota} for kind, quota in UNLIMITED.items())]
    allowed = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": queue["namespaces"]}
    spec = {
        "cohortName": FLAVOR,
        "namespaceSelector": {"matchExpressions": [allowed]},
        "preemption": {"reclaimWithinCohort": "Any"},
        "resourceGroups": [
            {
                "coveredResources": [resource["name"] for resource in resources],
                "flavors": [{"name": FLAVOR, "resources": resources}],
            }
        ],
    }
    local = (addons.new(API, "LocalQueue", name, each, spec={"clusterQueue": name}) for each in queue["namespaces"])
    return [addons.new(API, "ClusterQueue", name, spec=spec), *local]


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    needs_group=CONTROL_PLANE,
    cluster_wide=("kueue_enabled", "kueue_version", "kueue_chart", "kueue_values", "kueue_queues"),
    shapes={
        "kueue_version": VERSION,
        "kueue_chart": CHART,
        "kueue_queues.name": NAMESPACE,
        "kueue_queues.namespaces": NAMESPACE,
    },
    check_cluster_values=check,
)
