"""The output that lists a cluster's hosts, in the format that docs/providers/terraform.md describes. Pure."""

from __future__ import annotations

import ipaddress
import keyword
import re
from collections.abc import Collection, Mapping

from ...errors import Refusal, some_of
from ...records import SPOT_NODES
from ...text import closest
from ..hosts import SourceHost, groups_of_roles, source_host

VERSION = 1
# Each field that becomes a host variable, with that variable's name.
VARIABLE_OF_FIELD = {
    "address": "ansible_host",
    "user": "ansible_user",
    "port": "ansible_port",
    "id": "terraform_id",
    "gpu_model": "railyard_gpu_model",
    "gpu_count": "railyard_gpu_count",
    "placement": "railyard_placement",
}
HOST_FIELDS = (*VARIABLE_OF_FIELD, "roles", "spot", "groups", "variables")
DNS_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}"
IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
KINDS = {dict: "a map", list: "a list", str: "text", bool: "true or false", int: "a number", float: "a number"}
MAX_PROBLEMS = 10


def read_hosts(value: object) -> list[SourceHost]:
    """Refuses the whole output if any host is wrong, and names each problem once with the hosts that have it."""
    if not isinstance(value, dict) or "version" not in value:
        raise Refusal(f"It has no version. Write it as {{ version = {VERSION}, hosts = {{ NAME = {{ ... }} }} }}.")
    # The version comes first, because a later format may have other fields.
    if (version := _number(value, "version", 1, 999)) != VERSION:
        raise Refusal(
            f"Its version is {version or 'null'}, and this Railyard reads {VERSION}. Set version = {VERSION}."
        )
    _check_fields(value, ("version", "hosts", "variables"))
    entries, shared = value.get("hosts"), _variables(value)
    if not isinstance(entries, dict):
        example = "{ for vm in ... : vm.name => { ... } }"
        raise Refusal(f"`hosts` is {_kind(entries)}. Make it a map from names to hosts, such as {example}.")
    if not entries:
        raise Refusal("It lists no host. Add your machines, and apply again.")
    hosts, problems = [], dict[str, list[str]]()
    # Sorted as Terraform prints them, because the first controller is the primary.
    for name, entry in sorted(entries.items()):
        try:
            hosts.append(_host(name, entry, shared))
        except Refusal as error:
            problems.setdefault(str(error), []).append(name)
    if problems:
        lines = [f"{some_of(names)}: {problem}" for problem, names in problems.items()]
        if len(lines) > MAX_PROBLEMS:
            lines[MAX_PROBLEMS:] = [f"There are {len(lines) - MAX_PROBLEMS} more problems."]
        raise Refusal("\n".join(lines))
    _check_names(hosts)
    return hosts


def _host(name: str, entry: object, shared: Mapping[str, object]) -> SourceHost:
    if not re.fullmatch(DNS_NAME, name):
        raise Refusal(f"{name!r} cannot be a host's name. Use letters, digits, hyphens and dots.")
    if not isinstance(entry, dict):
        raise Refusal(f'The host is {_kind(entry)}. Write it as {{ address = "...", roles = ["gpu"] }}.')
    _check_fields(entry, HOST_FIELDS)
    model = _text(entry, "gpu_model", r"[ -~]+", "h100")
    host = source_host(
        name,
        _groups(entry),
        gpu_model=model.lower() if model else None,
        gpu_count=_number(entry, "gpu_count", 0, 1024),
        placement=_texts(entry, "placement"),
        ansible_host=_address(entry),
        ansible_user=_text(entry, "user", r"\w[\w.@-]*", "ubuntu"),
        ansible_port=_number(entry, "port", 1, 65535),
        terraform_id=_text(entry, "id", r"[\w/][\w/.:=+@-]*", "i-0abc"),
    )
    host["variables"] |= {**shared, **_variables(entry)}
    return host


def _groups(entry: Mapping[str, object]) -> list[str]:
    if entry.get("roles") is None:
        raise Refusal('`roles` is missing. Give a list such as ["gpu"], or [] for a host outside the cluster.')
    groups = [group for role in _texts(entry, "roles") for group in groups_of_roles(role)]
    for group in _texts(entry, "groups"):
        if not re.fullmatch(IDENTIFIER, group) or group in ("all", "ungrouped"):
            raise Refusal(f"{group!r} cannot be one of `groups`. Use another name, of letters, digits and underscores.")
        groups.append(group)
    spot = entry.get("spot")
    if spot is True or spot == "true":
        groups.append(SPOT_NODES)
    elif not (spot is None or spot is False or spot == "false"):
        raise Refusal(f"`spot` is {_kind(spot)}. Set it to true or false.")
    return groups


def _address(entry: Mapping[str, object]) -> str:
    address = entry.get("address")
    if address is None or address == "":
        raise Refusal("`address` is missing or empty. Give an address that the machine has, such as its private one.")
    if not isinstance(address, str):
        raise Refusal(f"`address` is {_kind(address)}. Give one IP address or DNS name, as text.")
    # Digits and dots alone are a mistyped IP address, and no name.
    if re.fullmatch(DNS_NAME, address) and not re.fullmatch(r"[\d.]+", address):
        return address
    try:
        ipaddress.ip_address(address)
    except ValueError:
        raise Refusal(
            "`address` is no IP address or DNS name. Give it without a prefix length, port or user."
        ) from None
    return address


def _variables(entry: Mapping[str, object]) -> dict[str, object]:
    variables = entry.get("variables")
    if variables is None:
        return {}
    if not isinstance(variables, dict):
        raise Refusal(f"`variables` is {_kind(variables)}. Make it a map from names to values.")
    for name in variables:
        if not re.fullmatch(IDENTIFIER, name) or keyword.iskeyword(name):
            raise Refusal(f"{name!r} cannot be a variable's name. Use another, of letters, digits and underscores.")
    for field, name in VARIABLE_OF_FIELD.items():
        if name in variables:
            raise Refusal(f"`variables` sets {name}. Set the host's field `{field}` in place of it.")
    # Terraform writes null for "not set", which must not hide a value from group_vars.
    return {name: value for name, value in variables.items() if value is not None}


def _check_fields(entry: Mapping[str, object], known: Collection[str]) -> None:
    for field in entry:
        if field not in known:
            meant = {name: own for own, name in VARIABLE_OF_FIELD.items() if own in known}.get(field)
            meant = meant or closest(field, known)
            fix = f"Did you mean `{meant}`?" if meant else f"Choose from {', '.join(sorted(known))}."
            raise Refusal(f"There is no field `{field}`. {fix}")


def _check_names(hosts: list[SourceHost]) -> None:
    groups = {"all", "ungrouped", *(group for host in hosts for group in host["groups"])}
    by_address: dict[tuple[object, object], str] = {}
    for host in hosts:
        name, variables = host["name"], host["variables"]
        if name in groups:
            raise Refusal(f"{name} is the name of both a host and a group. Rename the host.")
        other = by_address.setdefault((variables["ansible_host"], variables.get("ansible_port", 22)), name)
        if other != name:
            raise Refusal(f"{other} and {name} have the same address. List a machine once, with all of its roles.")


def _text(entry: Mapping[str, object], field: str, pattern: str, example: str) -> str | None:
    value = entry.get(field)
    if value is None or value == "":
        return None
    if type(value) not in (str, int) or not re.fullmatch(pattern, str(value), re.ASCII):
        raise Refusal(f'`{field}` is not plain text such as "{example}". Correct it.')
    return str(value)


def _texts(entry: Mapping[str, object], field: str) -> list[str]:
    """One text stands for a list of one. Items that are null or empty are left out."""
    value = entry.get(field)
    items = [item for item in (value if isinstance(value, list) else [value]) if item is not None and item != ""]
    if not all(type(item) in (str, int) for item in items):
        raise Refusal(f"`{field}` is not a list of text. Correct it.")
    return [str(item) for item in items]


def _number(entry: Mapping[str, object], field: str, least: int, most: int) -> int | None:
    """Terraform turns a number into text when it shares a map with text."""
    value = entry.get(field)
    if value is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})(\.0)?", str(value))
    if not match or not least <= int(match[1]) <= most:
        raise Refusal(f"`{field}` is not a whole number from {least} to {most}. Correct it.")
    return int(match[1])


def _kind(value: object) -> str:
    return KINDS.get(type(value), "missing or null")
