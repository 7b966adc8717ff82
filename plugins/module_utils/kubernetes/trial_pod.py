"""A pod that shows that a node can start one, with its network and a GPU."""

from __future__ import annotations

from .. import programs
from . import places, pods
from .api import Api, Object


def run(api: Api, node: str, with_gpu: bool, seconds: int) -> str:
    """Returns why the pod did not start, or nothing when it did."""
    container: Object = {"name": "test", "image": places.PAUSE_IMAGE}
    if with_gpu:
        container["resources"] = {"limits": {places.GPU_RESOURCE: 1}}
    spec = {
        "containers": [container],
        "nodeSelector": {"kubernetes.io/hostname": node},
        "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        # So that it gives its GPU back even if this program is killed.
        "activeDeadlineSeconds": seconds + 10,
    }
    wanted = {"metadata": {"generateName": "railyard-test-"}, "spec": spec}
    path = pods.path_of(pods.name_of(api.send("POST", "/api/v1/namespaces/kube-system/pods", wanted)))

    def status() -> Object:
        return dict((api.get(path) or {}).get("status", {}))

    try:
        programs.wait_for(lambda: status().get("phase") != "Pending", seconds)
        last = status()
    finally:
        api.delete(path)
    programs.wait_for(lambda: api.get(path) is None, 30)
    return "" if last.get("phase") == "Running" else _obstacle(last)


def _obstacle(status: Object) -> str:
    waiting = [each["state"].get("waiting", {}) for each in status.get("containerStatuses", [])]
    texts = (each.get("message") or each.get("reason") for each in (status, *waiting, *status.get("conditions", [])))
    return next(filter(None, texts), "it gave no reason")
