"""Reads xCAT's stanzas, as `lsdef -z` prints them or people write them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import programs
from ..errors import Refusal
from ..text import clean, decode_text
from .hosts import SourceHost, source_host

# Only these attributes are kept, because others hold passwords.
ATTRIBUTES = (
    "groups",
    "ip",
    "mac",
    "arch",
    "os",
    "status",
    "rack",
    "unit",
    "chassis",
    "room",
    "switch",
    "switchport",
    "serial",
    "mtm",
    "nodetype",
    "hwtype",
    "mgt",
)
# xCAT keeps these as node objects too: switches, PDUs, BMCs, and the managers of chassis and frames.
DEVICE_TYPES = frozenset(("switch", "pdu", "bmc", "mm", "cmm", "rsa", "hmc", "ivm", "fsp", "bpa", "cec", "frame"))


def fetch(options: Mapping[str, Any]) -> list[SourceHost]:
    if options["file"]:
        try:
            text = decode_text(Path(options["directory"], options["file"]).read_bytes())
        except (OSError, Refusal) as error:
            raise Refusal(f"{options['file']} cannot be read: {error}") from None
    else:
        noderange = ["-o", options["noderange"]] if options["noderange"] else []
        path = {"PATH": f"{os.environ.get('PATH', os.defpath)}:/opt/xcat/bin"}
        text = programs.output_of(["lsdef", "-t", "node", "-z", "-i", ",".join(ATTRIBUTES), *noderange], 600, path)
    objects = parse(text)
    nodes = {name: fields for name, fields in objects.items() if _is_host(fields)}
    if not nodes:
        raise Refusal("xCAT lists no node. Check `noderange` or `file`.")
    groups = {
        name: {group.strip() for group in fields.get("groups", "").split(",")} - {""} for name, fields in nodes.items()
    }
    for group, fields in objects.items():
        for member in fields.get("members", "").split(",") if fields.get("objtype") == "group" else []:
            groups.get(member.strip(), set()).add(group)
    return [_describe(name, fields, sorted(groups[name]), options["placement"]) for name, fields in nodes.items()]


def parse(text: str) -> dict[str, dict[str, str]]:
    """Return each object's attributes by its name. A stanza `default-TYPE` fills in later ones of that type."""
    stanzas: list[tuple[str, dict[str, str]]] = []
    for number, line in enumerate(map(str.strip, clean(text).splitlines()), 1):
        key, equals, value = line.partition("=")
        if not line or line.startswith("#"):
            continue
        if not equals and line.endswith(":"):
            stanzas.append((line[:-1].strip(), {}))
        elif equals and stanzas:
            stanzas[-1][1][key.strip()] = re.sub(r'^"(.*)"$', r"\1", value.strip())
        elif not line.startswith("Could not find") or stanzas:
            raise Refusal(f"Line {number} is neither `name:` nor `attribute=value`. Give the output of `lsdef -z`.")
    defaults: dict[str, dict[str, str]] = {}
    objects = {}
    for name, fields in stanzas:
        if name.startswith("default-"):
            defaults.setdefault(name.removeprefix("default-"), {}).update(fields)
        elif name in objects or "objtype" not in fields:
            raise Refusal(f"The stanza {name} stands twice, or has no objtype, as in a cut-off file. Correct it.")
        else:
            objects[name] = {
                key: value for key, value in (defaults.get(fields["objtype"], {}) | fields).items() if value
            }
    return objects


def _is_host(fields: dict[str, str]) -> bool:
    """Most servers have no nodetype, so this goes by what marks a device. `osi` marks one with an operating system."""
    if fields.get("objtype") != "node":
        return False
    types = {word.strip() for key in ("nodetype", "hwtype") for word in fields.get(key, "").lower().split(",")}
    return "osi" in types or not (types & DEVICE_TYPES or fields.get("mgt") in ("switch", "pdu"))


def _describe(name: str, fields: dict[str, str], groups: list[str], placement: list[str]) -> SourceHost:
    variables: dict[str, Any] = {f"xcat_{key}": fields.get(key) for key in ATTRIBUTES} | {"xcat_groups": groups}
    return source_host(
        name,
        [re.sub(r"\W|^(?=\d)", "_", group) for group in groups if group not in ("all", name)],
        placement=[fields.get(attribute) for attribute in placement],
        ansible_host=fields.get("ip"),
        **variables,
    )
