"""What the first controller does through the API while it builds the cluster."""

from __future__ import annotations

import secrets
import time
from collections.abc import Mapping

from ..errors import Refusal
from . import places, settings
from .api import Api, Object
from .authority import Authority

NODES = "/api/v1/nodes"
TOKEN_SECONDS = 3600
# The names of the labels that Railyard has set on a node, so that it removes no other.
OWN_LABELS = f"{places.DOMAIN}/labels"


def servers() -> list[str]:
    if (access := settings.access()) is None:
        raise Refusal("This host controls no Kubernetes. Run site.yml with the tag kubernetes.")
    return access["servers"]


def connect(timeout: float = 60) -> Api:
    return Authority().api(servers(), timeout)


def create_token(api: Api) -> str:
    """A token with which hosts can join, for an hour at most."""
    public, private = secrets.token_hex(3), secrets.token_hex(8)
    fields = {
        "token-id": public,
        "token-secret": private,
        "expiration": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + TOKEN_SECONDS)),
        "usage-bootstrap-authentication": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    token = {
        "metadata": {"name": f"bootstrap-token-{public}"},
        "type": "bootstrap.kubernetes.io/token",
        "stringData": fields,
    }
    api.send("POST", "/api/v1/namespaces/kube-system/secrets", token)
    return f"{public}.{private}"


def delete_token(api: Api, public: str) -> None:
    api.delete(f"/api/v1/namespaces/kube-system/secrets/bootstrap-token-{public}")


def label_patch(node: Object, wanted: Mapping[str, str]) -> Object | None:
    """What gives the node these labels, and takes Railyard's others away. None when it has them."""
    present, noted = node["metadata"].get("labels", {}), node["metadata"].get("annotations", {}).get(OWN_LABELS, "")
    changes: dict[str, str | None] = {name: None for name in noted.split() if name in present and name not in wanted}
    changes |= {name: value for name, value in wanted.items() if present.get(name) != value}
    names = " ".join(sorted(wanted))
    return {"metadata": {"labels": changes, "annotations": {OWN_LABELS: names}}} if changes or names != noted else None
