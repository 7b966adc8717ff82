"""Reads one mapping of settings, and refuses what is misspelt or of the wrong type. No message shows a text's value."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from ...errors import Refusal
from ...text import closest

FLAGS = {"true": True, "yes": True, "false": False, "no": False}


def mapping(path: str, value: Any) -> dict[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise Refusal(f"{path} must be a mapping. Write it as lines of key: value.")
    return {str(key): item for key, item in (value or {}).items()}


class Fields:
    """A key whose value is null counts as not set."""

    def __init__(self, path: str, value: Any, known: Collection[str]) -> None:
        self.path = path
        given = mapping(path, value)
        for key in sorted(given.keys() - set(known)):
            meant = closest(key, known)
            fix = f"Did you mean {meant}?" if meant else f"Its options are {', '.join(known)}."
            raise Refusal(f"{path} has no option {key}. {fix}")
        self.values = {key: item for key, item in given.items() if item is not None}

    def name_of(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def text(self, key: str, choices: Collection[str] = ()) -> str | None:
        value = self.values.get(key)
        if value is not None and not isinstance(value, str):
            raise Refusal(f"{self.name_of(key)} must be text. Put it in quotes.")
        if value is not None and choices and value not in choices:
            raise Refusal(f"{self.name_of(key)} cannot be {value!r}. Choose one of {', '.join(choices)}.")
        return value or None

    def words(self, key: str, separator: str) -> list[str] | None:
        """Take a list of texts, or one text that the pattern `separator` divides."""
        if (value := self.values.get(key)) is None:
            return None
        items = re.split(separator, value) if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise Refusal(f"{self.name_of(key)} must be a list of texts. Write it as [first, second].")
        return [item.strip() for item in items if item.strip()]

    def number(self, key: str) -> float | None:
        if (value := self.values.get(key)) is None:
            return None
        if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", str(value)):
            raise Refusal(f"{self.name_of(key)} must be a number. Write digits only, with no unit.")
        return float(value)

    def whole_number(self, key: str, lowest: int, highest: int) -> int | None:
        if (number := self.number(key)) is None:
            return None
        if not number.is_integer() or not lowest <= number <= highest:
            raise Refusal(f"{self.name_of(key)} cannot be {number:g}. Give a whole number from {lowest} to {highest}.")
        return int(number)

    def flag(self, key: str) -> bool | None:
        if (value := self.values.get(key)) is None:
            return None
        if str(value).lower() not in FLAGS:
            raise Refusal(f"{self.name_of(key)} must be true or false. Write one of those.")
        return FLAGS[str(value).lower()]
