"""Merging a cluster's kubeconfig into the operator's own."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..disk import write_atomically
from ..errors import Refusal
from ..module import Changes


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


def merge_into(path: Path, theirs: bytes, name: str, changes: Changes, check_mode: bool) -> None:
    import yaml  # The control machine has it, and no node needs it.

    path = path.resolve()
    try:
        own = dict((yaml.safe_load(path.read_bytes()) if path.exists() else None) or {})
        merged = merge(own, yaml.safe_load(theirs) or {}, name)
    except (yaml.YAMLError, ValueError, TypeError, KeyError):
        # The parser's own message would quote a line of the file.
        cause = f"{path}, or the cluster's own kubeconfig, cannot be read"
        raise Refusal(f"{cause}. Nothing was written: mend it.") from None
    if merged != own or path.stat().st_mode & 0o777 != 0o600:
        changes.note(f"write the context {name} to {path} (secret, so no diff)")
        if not check_mode:
            write_atomically(path, yaml.safe_dump(merged, sort_keys=False).encode())
