"""The one shape in which every source describes a host."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

from ..errors import Refusal
from ..records import GROUPS
from ..text import closest

ROLE_WORDS = {
    **{group: group for group in GROUPS},
    **dict.fromkeys(("controller", "head", "ctl"), "slurm_controller"),
    **dict.fromkeys(("gpu", "gpu_node"), "gpu_nodes"),
    **dict.fromkeys(("cpu", "cpu_node"), "cpu_nodes"),
    "login": "slurm_login",
    "nfs": "nfs_server",
    "control_plane": "kubernetes_control_plane",
    "kubernetes": "kubernetes_nodes",
}


class SourceHost(TypedDict):
    name: str
    groups: list[str]
    variables: dict[str, Any]


class Listing(NamedTuple):
    """Hosts, and warnings about what is missing from them. A listing with warnings is never cached."""

    hosts: list[SourceHost]
    warnings: list[str]


def owned_name(cluster: str) -> str:
    """Where a provider has no labels, this name is what marks a thing as Railyard's."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", cluster):
        raise Refusal(f"{cluster!r} cannot be a cluster's name. Use lower-case letters, digits and hyphens.")
    return f"railyard-{cluster}"


def groups_of_roles(text: str) -> list[str]:
    """Reads roles as people write them: "GPU", "controller + login", "gpu_nodes"."""
    groups = set()
    for role in filter(None, (part.strip() for part in re.split(r"[,;+/&]", text.lower()))):
        whole = re.sub(r"[\s-]+", "_", role)
        for word in [whole] if whole in ROLE_WORDS else role.replace("-", "_").split():
            if word not in ROLE_WORDS:
                meant = closest(word, ROLE_WORDS)
                fix = f"Did you mean {meant}?" if meant else "Choose controller, login, gpu, cpu, nfs or monitoring."
                raise Refusal(f"{word!r} is no role. {fix}")
            groups.add(ROLE_WORDS[word])
    return sorted(groups)


def groups_of_role_tag(host: str, tags: Mapping[str, str]) -> list[str]:
    try:
        return groups_of_roles(tags.get("railyard_role", ""))
    except Refusal as error:
        raise Refusal(f"In the tag railyard_role of {host}, {error}") from None


def learn_host_key(alias: str) -> list[str]:
    """Options for ssh that accept a host's key at the first login, and file it under `alias`.

    Clouds reuse names and addresses, but not ids. With an id in the alias, a new machine has no old key to clash with.
    """
    return ["-o", f"HostKeyAlias={alias}", "-o", "StrictHostKeyChecking=accept-new"]


def label(text: str) -> str:
    """Make `text` fit to be a switch's name in Slurm."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", text).lstrip("_.-")[:64] or "unnamed"


def source_host(
    name: str,
    groups: Iterable[str],
    gpu_model: str | None = None,
    gpu_count: int | None = None,
    placement: Iterable[str | None] = (),
    **variables: Any,
) -> SourceHost:
    """`placement` leads from the host's nearest switch or rack upwards."""
    common = {
        "railyard_gpu_model": gpu_model,
        "railyard_gpu_count": gpu_count,
        "railyard_placement": [label(place) for place in placement if place],
    }
    return SourceHost(
        name=name, groups=sorted(set(groups)), variables=common | {k: v for k, v in variables.items() if v is not None}
    )
