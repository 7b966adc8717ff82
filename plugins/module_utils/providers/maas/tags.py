"""MAAS's tags, which are also its only way to give a machine kernel arguments."""

from __future__ import annotations

import hashlib
import re
from typing import Any

from ..http import Rejected
from .client import Maas, Request
from .records import Machine

KERNEL_TAG = re.compile(r"railyard-kernel-[0-9a-f]{10}")


def find(maas: Maas, name: str) -> dict[str, Any] | None:
    return next((tag for tag in maas.listing(maas.get("tags/")) if tag["name"] == name), None)


def ensure(maas: Maas, name: str, kernel_arguments: str | None) -> None:
    """Create the tag if it is missing. With None, its kernel arguments stay as they are."""
    tag, form = find(maas, name), {"name": name, "kernel_opts": kernel_arguments}
    if tag is None:
        try:
            maas.call("POST", "tags/", form=form, repeatable=True)
        except Rejected:
            # A name is taken only once, so this also follows an attempt whose reply was lost.
            if find(maas, name) is None:
                raise
    elif kernel_arguments not in (None, tag["kernel_opts"] or ""):
        maas.call("PUT", f"tags/{name}/", form=form, repeatable=True)


def kernel_tag(arguments: str) -> str:
    """The name follows from the arguments, so that new ones never reach a machine through a tag that it has."""
    return f"railyard-kernel-{hashlib.sha256(arguments.encode()).hexdigest()[:10]}"


def corrections(machine: Machine, kernel_arguments: str) -> list[Request]:
    wanted = kernel_tag(kernel_arguments) if kernel_arguments else None
    requests = [
        Request("remove its former kernel arguments", f"tags/{tag}/", "update_nodes", {"remove": machine["system_id"]})
        for tag in machine["tag_names"]
        if KERNEL_TAG.fullmatch(tag) and tag != wanted
    ]
    if wanted and wanted not in machine["tag_names"]:
        description = f"set the kernel arguments {kernel_arguments}"
        requests.append(Request(description, f"tags/{wanted}/", "update_nodes", {"add": machine["system_id"]}))
    return requests
