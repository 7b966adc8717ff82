"""Waits for the control plane's own pods on one host.

A kubelet of another version gives them new identities. It stops the old ones only seconds after its start, so an API
server that still answers proves nothing. The kubelet itself is asked instead.
"""

from __future__ import annotations

from .. import programs
from ..errors import Refusal
from .api import Api, Object

COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
SECONDS = 300


def wait(api: Api, node: str, seconds: float) -> None:
    if not programs.wait_for(lambda: _obstacle(api, node) is None, seconds, 2) and (obstacle := _obstacle(api, node)):
        raise Refusal(f"The control plane on {node} is not ready. {obstacle}")


def _obstacle(api: Api, node: str) -> str | None:
    try:
        ready = {pod["metadata"]["name"] for pod in api.items(f"/api/v1/nodes/{node}/proxy/pods") if _is_ready(pod)}
    except Refusal as error:
        return str(error)
    except (KeyError, TypeError, AttributeError):
        return "The kubelet's list of pods is damaged. See `journalctl -u kubelet` there."
    missing = [name for name in COMPONENTS if f"{name}-{node}" not in ready]
    return f"It waits for {', '.join(missing)}. See `journalctl -u kubelet` there." if missing else None


def _is_ready(pod: Object) -> bool:
    conditions = pod.get("status", {}).get("conditions") or []
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)
