"""Reads a rack sheet, as spreadsheets save it."""

from __future__ import annotations

import csv
import io
import ipaddress
import re
from collections.abc import Collection
from typing import NamedTuple, TypedDict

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
    # Fixed addresses, by the name that the settings give their column. An empty cell gives no entry.
    addresses: dict[str, str]


class _Record(NamedTuple):
    # The last of its lines in the file, and the text of them all.
    line: int
    source: list[str]
    cells: list[str]


def parse(data: bytes, address_columns: Collection[str] = ()) -> list[Row]:
    """Raise one Refusal that names every bad line. Any column that is not known or asked for is ignored."""
    heading, records = _records(_decode(data))
    columns = _columns(heading)
    places = {column: _place_of(column, heading) for column in sorted(address_columns)}
    rows, problems = [], []
    first_lines: dict[tuple[str, object], int] = {}
    for line, _, cells in records:
        try:
            row = _row(_by_column(cells, columns))
            given = {column: cells[place] for column, place in places.items() if place < len(cells) and cells[place]}
            row["addresses"] = {column: _fixed_address(text) for column, text in given.items()}
        except Refusal as error:
            problems.append(f"line {line}: {error}")
            continue
        rows.append(row)
        unique = [("name", row["name"]), ("BMC address", row["bmc_address"]), ("MAC", row["mac"])]
        for column, value in [*unique, *(("address", address) for address in row["addresses"].values())]:
            if value and (first := first_lines.setdefault((column, value), line)) != line:
                problems.append(f"line {line}: the {column} {value} is also on line {first}. Correct one of them.")
    if problems:
        more = [f"and {len(problems) - MAX_PROBLEMS} more"] if len(problems) > MAX_PROBLEMS else []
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


def _place_of(column: str, heading: list[str]) -> int:
    places = [place for place, cell in enumerate(heading) if _letters_and_digits(cell) == _letters_and_digits(column)]
    if len(places) != 1:
        raise Refusal(
            f"An address_column is {column}, and the rack sheet has {len(places)} columns of that name."
            f" Its headings are {', '.join(filter(None, heading))}."
        )
    return places[0]


def _letters_and_digits(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _records(text: str) -> tuple[list[str], list[_Record]]:
    """Return the heading and the machines' rows.

    The heading is the first row that has both a name and a role, with whichever delimiter gives it those.
    """
    for delimiter in ",;\t|":
        try:
            records = _split(text, delimiter)
        except csv.Error:
            continue
        start = next(
            (index for index, each in enumerate(records) if {"name", "roles"} <= set(_columns(each.cells))), -1
        )
        if start < 0:
            continue
        line, _, heading = records[start]
        columns = _columns(heading)
        if twice := next((column for column in columns if column and columns.count(column) > 1), None):
            raise Refusal(f"In the rack sheet, line {line} has two columns for the {twice}. Rename the one not meant.")
        for record in records[start:]:
            _check_quotes(record, delimiter, columns)
        rows = [record for record in records[start + 1 :] if any(record.cells) and record.cells != heading]
        return heading, _without_comments(rows, columns)
    raise Refusal("The rack sheet has no heading. It needs a row such as: name,bmc_address,mac,role,rack")


def _split(text: str, delimiter: str) -> list[_Record]:
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    records: list[_Record] = []
    for cells in reader:
        source = lines[records[-1].line if records else 0 : reader.line_num]
        records.append(_Record(reader.line_num, source, [cell.strip() for cell in cells]))
    return records


def _by_column(cells: list[str], columns: list[str | None]) -> dict[str, str]:
    known = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
    return known | {"beyond": "".join(cells[len(columns) :])}


def _names_a_machine(cells: list[str], columns: list[str | None]) -> bool:
    known = _by_column(cells, columns)
    try:
        _row({"name": known.get("name", ""), "roles": known.get("roles", ""), "beyond": ""})
    except Refusal:
        return False
    return True


def _check_quotes(record: _Record, delimiter: str, columns: list[str | None]) -> None:
    """A cell may have several lines. After a stray quote, those are other machines' rows."""
    if len(record.source) < 2:
        return
    try:
        next(csv.reader(record.source, delimiter=delimiter, skipinitialspace=True, strict=True))
        inside = [line for cell in record.cells for line in cell.split("\n")[1:]]
        is_sound = not any(_names_a_machine([c.strip() for c in line.split(delimiter)], columns) for line in inside)
    except csv.Error:
        is_sound = False
    if not is_sound:
        first = record.line - len(record.source) + 1
        raise Refusal(
            f"In the rack sheet, a quote on line {first} is not closed there, and takes in the lines up to"
            f" {record.line}. Close it, or remove it."
        )


def _without_comments(rows: list[_Record], columns: list[str | None]) -> list[_Record]:
    """A # begins a comment, but in a column such as Slot or Rack it may also begin a number."""
    marked = [row for row in rows if row.cells[0].startswith("#")]
    plain = [row for row in rows if not row.cells[0].startswith("#")]
    if columns[0] not in (None, "rack"):
        return plain
    # A numbered row with a mistake in it is no comment either.
    machines = [
        row
        for row in marked
        if _names_a_machine(row.cells, columns) or (re.fullmatch(r"#\d+", row.cells[0]) and any(row.cells[1:]))
    ]
    if not plain:
        return machines
    others_have_values = any(row.cells[0] for row in plain)
    for row in machines:
        if re.match(r"#\s*\d", row.cells[0]) or not others_have_values:
            raise Refusal(
                f"In the rack sheet, line {row.line} begins with {row.cells[0]!r}, and may be a machine or a comment."
                " Remove the # to keep the machine, or remove the line."
            )
    return plain


def _row(cells: dict[str, str]) -> Row:
    name, mac, rack = cells.get("name", "").lower().partition(".")[0], cells.get("mac", ""), cells.get("rack", "")
    if cells["beyond"]:
        raise Refusal("it has more cells than the heading. Put a cell that holds the delimiter in quotes.")
    if not re.fullmatch(HOST_NAME, name) or name.isdigit():
        raise Refusal(f"{cells.get('name', '')!r} is no host name. Use letters, digits and hyphens.")
    if not (roles := groups_of_roles(cells.get("roles", ""))):
        raise Refusal("it has no role. Choose controller, login, gpu, cpu, nfs or monitoring.")
    bmc_address = _bmc_address(cells.get("bmc_address", ""))
    return Row(name=name, bmc_address=bmc_address, mac=_mac(mac), roles=roles, rack=rack or None, addresses={})


def _mac(text: str) -> str | None:
    pairs = re.split(r"[:\s-]", text.lower().lstrip("'"))
    digits = (
        "".join(pair.zfill(2) for pair in pairs) if len(pairs) == 6 and all(pairs) else "".join(pairs).replace(".", "")
    )
    if text and not re.fullmatch(r"[0-9a-f]{12}", digits):
        raise Refusal(f"{text!r} is no MAC address. Write it like 3c:ec:ef:01:02:03, in a cell formatted as text.")
    return ":".join(re.findall("..", digits)) or None


def _fixed_address(text: str) -> str:
    try:
        return str(ipaddress.ip_interface(text).ip)
    except ValueError:
        raise Refusal(f"{text!r} is no IP address. Write it like 10.1.0.7, in a cell formatted as text.") from None


def _bmc_address(text: str) -> str | None:
    if not text or re.fullmatch(rf"(?=.*[a-z]){HOST_NAME}(\.{HOST_NAME})*", text.lower()):
        return text.lower() or None
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        raise Refusal(
            f"{text!r} is no BMC address. Give an IP address without leading zeros, or a host name."
        ) from None
