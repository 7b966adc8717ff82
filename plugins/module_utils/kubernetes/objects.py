"""Makes Kubernetes hold a set of objects, and no other that an earlier run put into that set."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..errors import Refusal
from . import places
from .api import APPLY, MANAGER, Api, Object, Rejected

SET_LABEL = f"{places.DOMAIN}/set"
# The kinds that are removed once they are unwanted, in that order. Namespaces and Secrets are not: they hold data.
PRUNED = {
    "slinky.slurm.net/v1beta1": ("LoginSet", "NodeSet", "RestApi", "Controller"),
    "kueue.x-k8s.io/v1beta2": ("LocalQueue", "ClusterQueue", "ResourceFlavor", "Topology"),
    "apps/v1": ("DaemonSet",),
    "node.k8s.io/v1": ("RuntimeClass",),
    "admissionregistration.k8s.io/v1": ("ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"),
    "rbac.authorization.k8s.io/v1": ("ClusterRoleBinding", "ClusterRole"),
    "storage.k8s.io/v1": ("StorageClass",),
    "v1": ("PersistentVolumeClaim", "PersistentVolume", "ConfigMap", "ServiceAccount"),
}


class ObjectSet:
    """`apply` and `prune` yield one line for each change. In check mode they make none."""

    def __init__(self, api: Api, name: str, check_mode: bool) -> None:
        self._api, self._name, self._check_mode = api, name, check_mode
        self._resources: dict[str, dict[str, str]] = {}

    def apply(self, objects: Sequence[Object]) -> Iterator[str]:
        for each in objects:
            metadata = each["metadata"]
            labelled = each | {"metadata": metadata | {"labels": metadata.get("labels", {}) | {SET_LABEL: self._name}}}
            path = self._path(each["apiVersion"], each["kind"], metadata)
            before = self._api.get(path) if path else None
            if before is None and self._check_mode:
                yield f"create {_title(each['kind'], metadata)}"
            elif path is None:
                raise Refusal(f"Kubernetes does not know the kind {each['kind']}. Check the chart that defines it.")
            elif _declared_part(self._send(path, labelled)) != _declared_part(before):
                yield f"{'change' if before else 'create'} {_title(each['kind'], metadata)}"
            if each["kind"] == "PersistentVolume" and before and before["status"]["phase"] == "Released":
                yield f"free {_title(each['kind'], metadata)} for its next claim"
                if not self._check_mode:
                    self._api.patch(str(path), {"spec": {"claimRef": {"uid": None, "resourceVersion": None}}})

    def prune(self, wanted: Sequence[Object]) -> Iterator[str]:
        titles = {_title(each["kind"], each["metadata"]) for each in wanted}
        for version, kinds in PRUNED.items():
            for kind in kinds:
                collection = self._path(version, kind, {})
                for each in (
                    self._api.items(collection, labelSelector=f"{SET_LABEL}={self._name}") if collection else []
                ):
                    metadata = each["metadata"]
                    if _title(kind, metadata) not in titles and "deletionTimestamp" not in metadata:
                        yield f"delete {_title(kind, metadata)}"
                        if not self._check_mode:
                            self._api.delete(str(self._path(version, kind, metadata)))

    def has(self, wanted: Object) -> bool:
        path = self._path(wanted["apiVersion"], wanted["kind"], wanted["metadata"])
        return bool(path and self._api.get(path))

    def _send(self, path: str, wanted: Object) -> Object:
        query = f"fieldManager={MANAGER}&force=true&fieldValidation=Strict{'&dryRun=All' if self._check_mode else ''}"
        try:
            return self._api.send("PATCH", f"{path}?{query}", wanted, APPLY)
        except Rejected as error:
            if wanted["kind"] != "Secret":
                raise
            raise Rejected(error.status, f"Kubernetes refused {path} with status {error.status}.") from None

    def _path(self, version: str, kind: str, metadata: Object) -> str | None:
        """Of one object, or without a name of all. None for a kind that the server does not have."""
        base = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if version not in self._resources:
            listed = (self._api.get(base) or {}).get("resources", [])
            self._resources[version] = {each["kind"]: each["name"] for each in listed if "/" not in each["name"]}
        if kind not in self._resources[version]:
            return None
        namespace = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
        return f"{base}{namespace}/{self._resources[version][kind]}/{metadata.get('name', '')}".rstrip("/")


def _title(kind: str, metadata: Object) -> str:
    return f"{kind} {'/'.join(metadata[key] for key in ('namespace', 'name') if key in metadata)}"


def _declared_part(found: Object | None) -> Object | None:
    """Without what the cluster's own controllers change at any moment."""
    if found is None:
        return None
    return {key: value for key, value in found.items() if key != "status"} | {
        "metadata": found["metadata"].get("labels")
    }
