"""The default storage class: each claim gets a directory on a shared mount."""

from __future__ import annotations

import os
from pathlib import Path

from ..errors import Refusal
from . import places
from .api import Api, Object, Rejected
from .settings import Member


def volume_for(claim: Object, parent: str, mount_label: str) -> Object | None:
    """None for a claim that is not ours to serve."""
    metadata, spec = claim["metadata"], claim["spec"]
    is_plain = spec.get("volumeMode") != "Block" and not (spec.get("selector") or spec.get("dataSourceRef"))
    if spec.get("storageClassName") != places.STORAGE_CLASS or spec.get("volumeName") or not is_plain:
        return None
    return shared_volume(
        f"pvc-{metadata['uid']}",
        f"{parent}/{metadata['namespace']}.{metadata['name'][:100]}.{metadata['uid']}",
        mount_label,
        {
            "storageClassName": places.STORAGE_CLASS,
            "accessModes": spec["accessModes"],
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
        },
    )


def shared_volume(name: str, path: str, mount_label: str, spec: Object) -> Object:
    """Pods that use it run only on nodes that have the mount. Its files outlive it."""
    has_mount = {"matchExpressions": [{"key": mount_label, "operator": "Exists"}]}
    common = {
        "hostPath": {"path": path, "type": "Directory"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [has_mount]}},
        "persistentVolumeReclaimPolicy": "Retain",
    }
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": common | spec}


def mount_name(path: str) -> str:
    """A mount's path as a name that Kubernetes takes."""
    return "".join(letter if letter.isalnum() else "-" for letter in path.lower())[-63:].strip("-")


def mount_label(path: str) -> str:
    return f"mount.{places.DOMAIN}/{mount_name(path)}"


def follow(api: Api, member: Member) -> None:
    """Every control-plane host runs this. They cannot disagree, because a volume's name follows from its claim."""
    parent, mount = str(member["volumes"]), str(member["volumes_mount"])
    served = set()
    for claims in api.follow("/api/v1/persistentvolumeclaims"):
        for volume in filter(None, (volume_for(claim, parent, mount_label(mount)) for claim in claims)):
            if volume["metadata"]["name"] in served:
                continue
            if not os.path.ismount(mount):
                raise Refusal(f"{mount} is not mounted, so no volume is made.")
            # A pod may run as any user. Other users of the mount are kept out by the parent.
            Path(parent).mkdir(mode=0o700, exist_ok=True)
            (directory := Path(volume["spec"]["hostPath"]["path"])).mkdir(exist_ok=True)
            directory.chmod(0o777)
            try:
                api.send("POST", "/api/v1/persistentvolumes", volume)
            except Rejected as error:
                if error.status != 409:  # That status means that it exists already.
                    print(error, flush=True)
            served.add(volume["metadata"]["name"])
