"""Checks an NCCL topology file. NCCL's parser is not an XML parser, so an XML library would pass bad files."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

MAX_BYTES = 2**20
MAX_ELEMENTS = 255
MAX_CHILDREN = 128
MAX_ATTRIBUTES = 16
MAX_VALUE = 253
CHILDREN = {
    "": {"system"},
    "system": {"cpu"},
    "cpu": {"pci", "nic"},
    "pci": {"pci", "gpu", "nic", "pcilink"},
    "gpu": {"nvlink", "c2c"},
    "nic": {"net"},
}
REQUIRED = {
    "system": ("version", r"1"),
    "cpu": ("numaid", r"-?\d+"),
    "pci": ("busid", r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-9a-f]"),
}
LINK_SPEEDS = (
    *("2.5 GT/s", "5 GT/s", "8 GT/s", "16 GT/s", "32 GT/s"),
    *("5.0 GT/s PCIe", "8.0 GT/s PCIe", "16.0 GT/s PCIe", "32.0 GT/s PCIe", "64.0 GT/s PCIe"),
)
# What NCCL's parser lets through and this checker does not. Each would silently lose or misplace devices.
STRICTER = {
    "empty": "it describes nothing, or has more than one system",
    "element": "NCCL skips an unknown or misplaced element with all that it contains",
    "attribute": "a required attribute is missing, malformed or repeated, or there are more than 16",
    "length": "a value has over 253 characters, which some NCCL releases reject and others write past a buffer",
    "duplicate": "a bus id stands twice",
    "tag": "a tag is irregular in a way that only some NCCL releases read",
}

_SPACE = re.compile(r"[ \r\n]*")
_COMMENT = re.compile(r"<!--(?=[^ >/\r\n=\0]{0,250}[ >/\r\n])[^\0]*?-->")
_OPENING = re.compile(r'<(\w{1,64})((?: +[\w.-]{1,64}="[^"\0]*")* *)(/?)>', re.ASCII)
_CLOSING = re.compile(r"</(\w{1,64})>", re.ASCII)
_ATTRIBUTE = re.compile(r'([\w.-]+)="([^"]*)"', re.ASCII)


class Rejected(Exception):
    """The file is unusable. `rule` is a key of STRICTER, or "syntax" for what NCCL's parser rejects too."""

    def __init__(self, rule: str, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")
        self.rule = rule


@dataclass
class Element:
    name: str
    attributes: dict[str, str]
    line: int
    children: list[Element] = field(default_factory=list)

    def walk(self) -> list[Element]:
        """Returns this element and all those within it, in the file's order."""
        found, waiting = [], [self]
        while waiting:
            found.append(waiting.pop())
            waiting += reversed(found[-1].children)
        return found


def parse(data: bytes) -> Element:
    """Returns the system element, or raises Rejected."""
    if len(data) > MAX_BYTES:
        raise Rejected("empty", 1, "the file is larger than 1 MiB, which no topology is")
    text = data.decode("latin-1")
    stack, position, line, count = [Element("", {}, 1)], 0, 1, 0
    while (start := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        token = _COMMENT.match(text, start) or _CLOSING.match(text, start) or _OPENING.match(text, start)
        if token is None:
            raise _unreadable(text[start : start + 400], line)
        if token.re is _CLOSING:
            if len(stack) == 1 or stack.pop().name != token[1]:
                raise Rejected("element", line, f"</{token[1]}> does not close the element that is open")
        elif token.re is _OPENING:
            element, count = _element(token, stack[-1], line), count + 1
            if count > MAX_ELEMENTS:
                raise Rejected(
                    "syntax", line, f"NCCL holds {MAX_ELEMENTS} elements. List only GPUs, adapters and bridges"
                )
            if not token[3]:  # <name/> has no children.
                stack.append(element)
        position, line = token.end(), line + token[0].count("\n")
    if len(stack) > 1:
        raise Rejected("syntax", stack[-1].line, f"<{stack[-1].name}> is never closed")
    if len(stack[0].children) != 1 or not stack[0].children[0].children:
        raise Rejected("empty", line, "the file needs one <system> with a <cpu> in it")
    _check_unique(stack[0].children[0])
    return stack[0].children[0]


def warnings(system: Element) -> list[str]:
    """Describes what NCCL would accept in this file, but would probably misread."""
    found = []
    elements = system.walk()
    for speed in sorted({element.attributes.get("link_speed", "") for element in elements}):
        if speed and not speed.startswith(LINK_SPEEDS):
            found.append(
                f"NCCL does not know link_speed {speed!r} and takes it for PCIe 3. Write it like '32.0 GT/s PCIe'"
            )
    if overriding := sorted({element.name for element in elements} & {"gpu", "nvlink", "net"}):
        found.append(f"its {', '.join(overriding)} elements override what NCCL would detect, and go stale. Remove them")
    return found


def device_bus_ids(system: Element) -> set[str]:
    """Returns the bus ids of the GPUs and adapters. Bridges are left out, because their ids may be invented."""
    return {
        element.attributes["busid"]
        for element in system.walk()
        if element.name == "pci"
        and not element.attributes.get("class", "").startswith("0x06")
        and not any(child.name == "pci" for child in element.children)
    }


def _element(token: re.Match[str], parent: Element, line: int) -> Element:
    name, pairs = token[1], _ATTRIBUTE.findall(token[2])
    element = Element(name, dict(pairs), line)
    if any(len(value) > MAX_VALUE for _, value in pairs):
        raise Rejected("length", line, f"a value is longer than {MAX_VALUE} characters")
    if name not in CHILDREN.get(parent.name, ()):
        raise Rejected("element", line, f"NCCL would skip <{name}> here, with all that it contains")
    # Every space uses up one of NCCL's slots for attributes.
    if len(element.attributes) < len(pairs) or _ATTRIBUTE.sub("", token[2]).count(" ") > MAX_ATTRIBUTES:
        raise Rejected(
            "attribute", line, f"<{name}> repeats an attribute, or has more than {MAX_ATTRIBUTES} and spaces"
        )
    if name in REQUIRED and not re.fullmatch(REQUIRED[name][1], element.attributes.get(REQUIRED[name][0], "")):
        example = {"system": '"1"', "cpu": '"0"', "pci": '"0000:1b:00.0", in lower case'}[name]
        raise Rejected("attribute", line, f"<{name}> needs a {REQUIRED[name][0]} such as {example}")
    parent.children.append(element)
    if len(parent.children) > MAX_CHILDREN:
        raise Rejected("element", line, f"<{parent.name}> has more than {MAX_CHILDREN} children")
    return element


def _check_unique(system: Element) -> None:
    seen = set()
    for element in system.walk():
        if element.name == "pci":
            if element.attributes["busid"] in seen:
                raise Rejected("duplicate", element.line, f"{element.attributes['busid']} stands twice")
            seen.add(element.attributes["busid"])


def _unreadable(rest: str, line: int) -> Rejected:
    if rest.startswith("<?"):
        return Rejected("tag", line, "NCCL cannot read an XML declaration. Remove it")
    if rest.startswith("<"):
        return Rejected("tag", line, 'a tag must be on one line, with name="value" pairs; a comment must end')
    what = {"\t": "a tab", "\xef": "a byte-order mark"}.get(rest[0], f"the text {rest[:20]!r}")
    return Rejected("syntax", line, f"NCCL cannot read {what}. Only tags, spaces and line breaks may stand here")
