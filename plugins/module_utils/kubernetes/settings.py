"""The two small files that tell Railyard's programs about Kubernetes."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TypedDict, cast

from ..errors import Refusal
from . import places


class Member(TypedDict):
    format: int
    name: str
    runs_pods: bool
    is_control_plane: bool
    pod_network: str
    # Where the default storage class keeps its volumes, and the mount that has that directory.
    volumes: str | None
    volumes_mount: str | None


class Access(TypedDict):
    format: int
    # The control-plane hosts' addresses.
    servers: list[str]
    with_slurm: bool


def member() -> Member:
    return cast(Member, _read(places.MEMBER, Member))


def access() -> Access | None:
    """None on a host that does not control a Kubernetes."""
    return cast(Access, _read(places.ACCESS, Access)) if places.ACCESS.exists() else None


def is_joined() -> bool:
    return places.KUBELET_CONF.exists() and not places.JOINING.exists()


def runs_pods() -> bool:
    """Whether Kubernetes could start somebody's pod on this host."""
    return places.MEMBER.exists() and is_joined() and member()["runs_pods"]


def _read(path: Path, shape: type) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
        if found["format"] > places.FORMAT:
            raise Refusal(f"{path} has format {found['format']}, from a newer Railyard. Upgrade the collection.")
        return {key: found[key] for key in shape.__annotations__}
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise Refusal(f"{path} is damaged or missing. Run site.yml with the tag kubernetes.") from error
