"""Reads a rack sheet, as spreadsheets save it."""

from __future__ import annotations

import csv
import io
import ipaddress
import re
from typing import TypedDict

from ..errors import Refusal
from ..text import decode_text
from .hosts import groups_of_roles

MAX_BYTES = 8 * 2**20
MAX_PROBLEMS = 30
HEADINGS = {
    "name": ("name", "hostname", "host", "node", "nodename"),
    "bmc_address": ("bmcaddress", "bmc", "bmcip", "bmcipaddress", "ipmi", "ipmiaddress", "ipmiip"),
    "mac": ("mac", "macaddress", "pxemac", "bootmac"),
    "roles": ("role", "roles"),
    "rack": ("rack", "rackname"),
}
COLUMNS = {heading: column for column, headings in HEADINGS.items() for heading in headings}
HOST_NAME = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"


class Row(TypedDict):
    name: str
    bmc_address: str | None
    mac: str | None
    roles: list[str]
    rack: str | None


def parse(data: bytes) -> list[Row]:
    """Raises one Refusal that names every bad line."""
    records = _records(_decode(data))
    rows, problems = [], []
    first_lines: dict[tuple[str, object], int] = {}
    for line, cells in records:
        try:
            row = _row(cells)
        except Refusal as error:
            problems.append(f"line {line}: {error}")
            continue
        rows.append(row)
        for column, value in (("name", row["name"]), ("BMC address", row["bmc_address"]), ("MAC", row["mac"])):
            if value and (first := first_lines.setdefault((column, value), line)) != line:
                problems.append(f"line {line}: the {column} {value} is also on line {first}. Correct one of them.")
    if problems:
        more = [f"and {len(problems) - MAX_PROBLEMS} more"] * (len(problems) > MAX_PROBLEMS)
        raise Refusal("\n".join(["The rack sheet has mistakes, so nothing was sent:", *problems[:MAX_PROBLEMS], *more]))
    if not rows:
        raise Refusal("The rack sheet lists no machine. Add a row for each below its heading.")
    return rows


def _decode(data: bytes) -> str:
    if len(data) > MAX_BYTES or data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise Refusal("The rack sheet is a workbook, or larger than 8 MiB. Save the one sheet as CSV.")
    try:
        return decode_text(data)
    except Refusal:
        return data.decode("cp1252", errors="replace")


def _columns(cells: list[str]) -> list[str | None]:
    return [COLUMNS.get(re.sub(r"\(.*\)|[^a-z]", "", cell.lower())) for cell in cells]


def _records(text: str) -> list[tuple[int, dict[str, str]]]:
    """The heading is the first row that has both a name and a role, with whichever delimiter gives it those."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error:
            continue
        start = next(
            (index for index, (_, cells) in enumerate(rows) if {"name", "roles"} <= set(_columns(cells))), None
        )
        if start is None:
            continue
        line, heading = rows[start]
        columns = _columns(heading)
        if twice := next((column for column in columns if column and columns.count(column) > 1), None):
            raise Refusal(f"In the rack sheet, line {line} has two columns for the {twice}. Rename the one not meant.")
        return [
            (
                line,
                {
                    column or f"other {index}": cell
                    for index, (column, cell) in enumerate(zip(columns, cells, strict=False))
                }
                | {"beyond": "".join(cells[len(columns) :])},
            )
            for line, cells in rows[start + 1 :]
            if any(cells) and cells != heading and not cells[0].startswith("#")
        ]
    raise Refusal("The rack sheet has no heading. It needs a row such as: name,bmc_address,mac,role,rack")


def _row(cells: dict[str, str]) -> Row:
    name, mac, rack = cells.get("name", "").lower().partition(".")[0], cells.get("mac", ""), cells.get("rack", "")
    if cells["beyond"]:
        raise Refusal("it has more cells than the heading. Put a cell that holds the delimiter in quotes.")
    if not re.fullmatch(HOST_NAME, name) or name.isdigit():
        raise Refusal(f"{cells.get('name', '')!r} is no host name. Use letters, digits and hyphens.")
    if not (roles := groups_of_roles(cells.get("roles", ""))):
        raise Refusal("it has no role. Choose controller, login, gpu, cpu, nfs or monitoring.")
    return Row(
        name=name, bmc_address=_address(cells.get("bmc_address", "")), mac=_mac(mac), roles=roles, rack=rack or None
    )


def _mac(text: str) -> str | None:
    pairs = re.split(r"[:\s-]", text.lower().lstrip("'"))
    digits = (
        "".join(pair.zfill(2) for pair in pairs) if len(pairs) == 6 and all(pairs) else "".join(pairs).replace(".", "")
    )
    if text and not re.fullmatch(r"[0-9a-f]{12}", digits):
        raise Refusal(f"{text!r} is no MAC address. Write it like 3c:ec:ef:01:02:03, in a cell formatted as text.")
    return ":".join(re.findall("..", digits)) or None


def _address(text: str) -> str | None:
    if not text or re.fullmatch(rf"(?=.*[a-z]){HOST_NAME}(\.{HOST_NAME})*", text.lower()):
        return text.lower() or None
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        raise Refusal(
            f"{text!r} is no BMC address. Give an IP address without leading zeros, or a host name."
        ) from None
