"""The record of the accounts and QOS that Railyard created. It removes no others."""

from __future__ import annotations

import json
from pathlib import Path

from ..disk import write_atomically
from ..errors import Refusal
from .retirement import Owned

FILE, FORMAT = "accounting.json", 1


def read(store: Path) -> Owned | None:
    path = store / FILE
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise Refusal(f"{path} has format {record['format']}, from a newer Railyard. Upgrade the collection.")
        for names in (record[field] for field in Owned._fields):
            if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
                raise TypeError("not a list of names")
    except (ValueError, TypeError, KeyError) as error:
        raise Refusal(f"{path} is damaged ({error!r}). Delete it: the next run lists what is declared then.") from error
    return Owned(*(frozenset(record[field]) for field in Owned._fields))


def save(store: Path, owned: Owned) -> None:
    record = {"format": FORMAT, **{field: sorted(names) for field, names in owned._asdict().items()}}
    write_atomically(store / FILE, (json.dumps(record, indent=1) + "\n").encode())
