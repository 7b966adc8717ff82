"""Which pods are work that a change could harm, and which of them may be asked to leave."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime

from . import places
from .api import Object

UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
# The cluster's own services run here. Kubernetes starts them again elsewhere, and no node waits for them.
SERVICE_NAMESPACES = ("kube-system", places.KUEUE_NAMESPACE, places.SLINKY_OPERATOR_NAMESPACE)
# A replica that is not ready after this long is broken, and its siblings no longer wait for it.
START_SECONDS = 120


def name_of(pod: Object) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def path_of(name: str) -> str:
    namespace, _, pod = name.partition("/")
    return f"/api/v1/namespaces/{namespace}/pods/{pod}"


def seconds(timestamp: str | None) -> float:
    return datetime.fromisoformat(timestamp.replace("Z", "+00:00")).timestamp() if timestamp else 0


def owner(pod: Object) -> Object:
    """The controller that would replace the pod. Empty for a bare pod."""
    return next((each for each in pod["metadata"].get("ownerReferences", []) if each.get("controller")), {})


def gpus(pod: Object) -> int:
    def asked(kind: str) -> list[int]:
        limits = (container.get("resources", {}).get("limits", {}) for container in pod["spec"].get(kind, []))
        counts = (each.get(places.GPU_RESOURCE, "0") for each in limits)
        # A pod that waits for ever may ask for "1k".
        return [int(count) if count.isdecimal() else 0 for count in counts]

    return max([sum(asked("containers")), *asked("initContainers")])


def is_work(pod: Object) -> bool:
    if pod["status"].get("phase") in ("Succeeded", "Failed"):
        return False
    if gpus(pod) or pod["spec"].get("resourceClaims"):
        return True
    return not (_belongs_to_its_node(pod) or pod["metadata"]["namespace"] in SERVICE_NAMESPACES)


def next_to_evict(unfinished: Sequence[Object], nodes: Collection[str], now: float) -> list[Object]:
    """Pods that would never end by themselves: one of each owner, and none while a sibling is still on its way."""
    busy_owners = {owner(pod).get("uid") for pod in unfinished if _is_on_its_way(pod, now)}
    chosen = {}
    for pod in unfinished:
        is_service = pod["spec"]["restartPolicy"] == "Always" and owner(pod) and not _belongs_to_its_node(pod)
        if is_service and pod["spec"].get("nodeName") in nodes and owner(pod)["uid"] not in busy_owners:
            chosen[owner(pod)["uid"]] = pod
    return list(chosen.values())


def _belongs_to_its_node(pod: Object) -> bool:
    return owner(pod).get("kind") in ("DaemonSet", "Node")


def _is_on_its_way(pod: Object, now: float) -> bool:
    is_ready = any(each["type"] == "Ready" and each["status"] == "True" for each in pod["status"].get("conditions", []))
    return not is_ready and now - seconds(pod["metadata"]["creationTimestamp"]) < START_SECONDS
