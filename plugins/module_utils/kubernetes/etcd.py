"""etcd's snapshots and members, through its JSON gateway."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import Refusal
from . import places
from .api import Api, Object

DIGEST_BYTES = 32


def first_with_quorum(members: Sequence[Api]) -> Api:
    """A member that is cut off still hands out its old data, but cannot answer an ordinary read."""
    failures = []
    for member in members:
        try:
            member.send("POST", "/v3/kv/range", {"key": base64.b64encode(b"/").decode(), "count_only": True})
        except Refusal as error:
            failures.append(str(error))
        else:
            return member
    raise Refusal(failures[0] if failures else "Kubernetes has no control-plane host. Run site.yml.")


def save_snapshot(member: Api, target: Path) -> None:
    write_snapshot(member.stream("POST", "/v3/maintenance/snapshot", {}), target)


def write_snapshot(messages: Iterable[Object], target: Path) -> None:
    """etcd ends a snapshot with a message that holds the SHA-256 of the others."""
    digest, last = hashlib.sha256(), b""
    target.parent.mkdir(mode=0o700, exist_ok=True)
    target.touch(mode=0o600)
    with target.open("wb") as file:
        for message in messages:
            digest.update(last)
            last = base64.b64decode(message.get("result", {}).get("blob", ""))
            file.write(last)
    if last != digest.digest() or target.stat().st_size <= DIGEST_BYTES:
        raise Refusal("etcd's snapshot is incomplete. Check the control plane, and try again.")


def stale_member_ids(member: Api, name: str, address: str) -> list[str]:
    """What is left in etcd of an earlier life of a control-plane host that is about to join."""
    peer = f"https://{address}:{places.ETCD_PEER_PORT}"
    listed = member.send("POST", "/v3/cluster/member/list", {})["members"]
    return [each["ID"] for each in listed if each.get("name") == name or peer in each.get("peerURLs", [])]


def remove_member(member: Api, member_id: str) -> None:
    member.send("POST", "/v3/cluster/member/remove", {"ID": member_id})
