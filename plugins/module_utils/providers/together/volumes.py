"""Together's shared volumes."""

from __future__ import annotations

from ...errors import Refusal
from ...module import Changes
from ..hosts import owned_name
from .client import VOLUMES, Record, Together


def volume_body(together: Together, name: str, size_tib: int, region: str) -> Record:
    """Always independent of its cluster, so that only a request to delete it removes data."""
    body = {"volume_name": owned_name(name), "size_tib": size_tib, "region": region, "is_lifecycle_independent": True}
    return body | ({"project_id": together.project} if together.project else {})


def grow(together: Together, volume: Record, size_tib: int, changes: Changes, check_mode: bool) -> None:
    if size_tib < volume["size_tib"]:
        raise Refusal(
            f"{volume['volume_name']} has {volume['size_tib']} TiB, and Railyard shrinks no volume. Keep that size."
        )
    if size_tib > volume["size_tib"]:
        changes.note(
            f"grow {volume['volume_name']} to {size_tib} TiB",
            billed=f"{size_tib - volume['size_tib']} TiB more storage",
        )
        if not check_mode:
            together.call(
                "PUT", VOLUMES, body={"volume_id": volume["volume_id"], "size_tib": size_tib}, repeatable=True
            )


def remove(together: Together, volume: Record, changes: Changes, check_mode: bool) -> None:
    changes.note(f"delete the volume {volume['volume_name']} ({volume['size_tib']} TiB) with its data")
    if not check_mode:
        together.delete(f"{VOLUMES}/{volume['volume_id']}")
