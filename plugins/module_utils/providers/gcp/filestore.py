"""The cluster's Filestore instance. That API has no requestId, but a name can be taken only once."""

from __future__ import annotations

from functools import partial

from ...errors import Refusal
from ...module import Changes
from .blueprint import Blueprint
from .client import Google, Record


def ensure(blueprint: Blueprint, changes: Changes, check_mode: bool) -> str | None:
    """Returns the source to mount."""
    options, path, body = blueprint.options, blueprint.filestore, blueprint.filestore_body()
    api, wanted = Google(options, "file"), options["filestore_gb"]
    found = api.find(path)
    if found is None:
        if not check_mode:
            post = partial(api.call, "POST", path.rpartition("/")[0], {"instanceId": blueprint.prefix}, body)
            if "/operations/" in (answer := api.once(post, partial(api.find, path)))["name"]:
                api.finish(answer, options["timeout"])
        changes.note(f"create the Filestore {blueprint.prefix}, protected from deletion", f"{wanted} GiB of Filestore")
    elif (size := int(found["fileShares"][0]["capacityGb"])) < wanted and found.get("description") == blueprint.mark:
        changes.note(f"grow the Filestore {blueprint.prefix} to {wanted} GiB", f"{wanted - size} GiB more")
        if not check_mode:
            _patch(api, blueprint, "file_shares", {"fileShares": body["fileShares"]})
    elif size != wanted:
        raise Refusal(
            f"The Filestore {blueprint.prefix} has {size} GiB, and Railyard only grows its own. Keep that size."
        )
    if check_mode:
        return None
    ready = api.wait(
        lambda: (now := api.find(path)) and now["state"] == "READY" and now,
        options["timeout"],
        "the Filestore is not ready",
    )
    return f"{ready['networks'][0]['ipAddresses'][0]}:/{ready['fileShares'][0]['name']}"


def remove(blueprint: Blueprint, found: Record, changes: Changes, check_mode: bool) -> None:
    api = Google(blueprint.options, "file")
    changes.note(f"delete the Filestore {blueprint.prefix} with its data")
    if check_mode:
        return
    if found.get("deletionProtectionEnabled"):
        _patch(api, blueprint, "deletion_protection_enabled", {"deletionProtectionEnabled": False})
    if operation := api.delete(blueprint.filestore):
        api.finish(operation, blueprint.options["timeout"])


def _patch(api: Google, blueprint: Blueprint, field: str, body: Record) -> None:
    api.finish(
        api.call("PATCH", blueprint.filestore, {"updateMask": field}, body, repeatable=True),
        blueprint.options["timeout"],
    )
