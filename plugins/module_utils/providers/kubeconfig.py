"""Merging a cluster's kubeconfig into the operator's own."""

from __future__ import annotations

from typing import Any

from ..errors import Refusal


def merge(own: dict[str, Any], theirs: dict[str, Any], name: str) -> dict[str, Any]:
    """Their current context comes in under `name`. Providers call theirs "default", which would replace another."""

    def entry(section: str, wanted: str | None) -> dict[str, Any]:
        found = [item for item in theirs.get(section) or [] if wanted in (None, item["name"])]
        if not found:
            raise Refusal(f"The cluster's kubeconfig lacks its {section}. Run this again when the cluster is ready.")
        return dict(found[0][section[:-1]])

    context = entry("contexts", theirs.get("current-context") or None)
    new = {"clusters": entry("clusters", context["cluster"]), "users": entry("users", context["user"])}
    earlier: dict[str, Any] = next((item["context"] for item in own.get("contexts") or [] if item["name"] == name), {})
    new["contexts"] = context | earlier | {"cluster": name, "user": name}
    merged = {"apiVersion": "v1", "kind": "Config", **own, "current-context": own.get("current-context") or name}
    for section, value in new.items():
        items = {item["name"]: item for item in own.get(section) or []}
        merged[section] = list((items | {name: {"name": name, section[:-1]: value}}).values())
    return merged
