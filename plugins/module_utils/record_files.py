"""Reading a stored record, and telling a damaged one from a sound one."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .errors import Refusal
from .records import RECORD_FORMAT

# What format 1 promises, as far as code relies on it. A dict gives its own required keys.
CLUSTER_FIELDS: dict[str, Any] = {"id": str, "name": str, "user_ids": dict, "group_ids": dict}
NODE_FIELDS: dict[str, Any] = {
    "name": str,
    "inventory_name": str,
    "address": str,
    "groups": list,
    "definition": dict,
    "gres": list,
    "switches": list,
    "nvlink_domain": (str, type(None)),
    "machine": {
        "machine_id": str,
        "os": str,
        "os_version": str,
        "kernel": str,
        "memory_mib": int,
        "gpus": list,
        "adapters": list,
        "cpu": {"sockets": int, "cores": int, "threads": int},
    },
}


class Damaged(Refusal):
    """A stored file is there, but cannot be what Railyard wrote."""


def read_checked(path: Path, fields: dict[str, Any], remedy: str) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        _check(record, {"format": int}, "it")
        if record["format"] > RECORD_FORMAT:
            raise Refusal(f"{path} has format {record['format']}, from a newer Railyard. Upgrade the collection.")
        _check(record, fields, "it")
    except (ValueError, IsADirectoryError) as error:
        raise Damaged(f"{path} is damaged ({error}). {remedy}") from error
    return dict(record)


def _check(value: Any, expected: Any, name: str) -> None:
    if not isinstance(value, dict if isinstance(expected, dict) else expected):
        raise ValueError(f"{name} has the wrong type")
    for key, inner in expected.items() if isinstance(expected, dict) else ():
        if key not in value:
            raise ValueError(f"{name} lacks {key}")
        _check(value[key], inner, key)
