"""Keeps the text of sensitive outputs out of host variables and messages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ...errors import Refusal

# Shorter text, such as "root", turns up inside other text by chance.
MIN_SECRET_LENGTH = 8


def mask(message: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= MIN_SECRET_LENGTH:
            message = message.replace(secret, "********")
    return message


def refuse_copies(hosts_output: object, sensitive: Mapping[str, object]) -> None:
    """Refuse an output that repeats a sensitive one, as it can through `nonsensitive()` or a shared variable.

    A sensitive object is often a whole resource, whose name, address and id are no secret. So its parts are looked for
    only in `variables`.
    """
    everywhere = set(_texts(hosts_output, with_keys=True))
    in_variables = {text for variables in _variables(hosts_output) for text in _texts(variables, with_keys=False)}
    joined_everywhere, joined_variables = "\0".join(everywhere), "\0".join(in_variables)
    for name, value in sensitive.items():
        is_text = isinstance(value, str)
        searched = joined_everywhere if is_text else joined_variables
        for secret in {text.strip() for text in _texts(value, with_keys=False)} - {""}:
            is_whole_value = is_text and secret in in_variables
            if is_whole_value or (len(secret) >= MIN_SECRET_LENGTH and secret in searched):
                raise Refusal(
                    f"The hosts repeat text of the sensitive output {name}, which would reach host variables and the "
                    "cache. Take it out of the hosts, and keep secrets in Ansible Vault."
                )


def _texts(value: object, with_keys: bool) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([*value, *value.values()] if with_keys else list(value.values()), with_keys)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, with_keys)


def _variables(value: object) -> Iterator[object]:
    """Each `variables` in an output whose shape is not checked yet."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from [item] if key == "variables" else _variables(item)
