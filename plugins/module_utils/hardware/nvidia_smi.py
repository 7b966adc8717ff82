"""What only the driver knows about a GPU: its minor number, UUID and name."""

from __future__ import annotations

from typing import NamedTuple
from xml.etree import ElementTree

from .. import programs
from ..errors import Refusal

QUERY_SECONDS = 90


class DriverGpu(NamedTuple):
    minor: int
    uuid: str | None
    name: str | None


class DriverView(NamedTuple):
    version: str | None
    gpus: dict[str, DriverGpu]
    fabric_incomplete: bool = False


def sysfs_bus_id(bus_id: str) -> str:
    """nvidia-smi prints eight digits of domain and upper case."""
    domain, rest = bus_id.strip().lower().split(":", 1)
    return f"{int(domain, 16):04x}:{rest}"


def parse_query(xml: str) -> DriverView:
    """Reads `nvidia-smi -q -x`. A GPU without a minor number is one that the driver cannot use."""
    try:
        root = ElementTree.fromstring(xml.lstrip())
        if root.tag != "nvidia_smi_log":
            raise ValueError(f"its root is <{root.tag}>")
        gpus = {
            sysfs_bus_id(gpu.attrib["id"]): DriverGpu(int(minor), gpu.findtext("uuid"), gpu.findtext("product_name"))
            for gpu in root.findall("gpu")
            if (minor := gpu.findtext("minor_number", "").strip()).isdigit()
            and not any(text.strip() == "GPU is lost" for text in gpu.itertext())
        }
    except (ElementTree.ParseError, ValueError, KeyError) as error:
        raise Refusal(f"the output of nvidia-smi cannot be read ({error})") from error
    fabric_states = {(state.text or "").strip() for state in root.findall("gpu/fabric/state")}
    version = root.findtext("kmd_version") or root.findtext("driver_version")
    return DriverView(version, gpus, bool(fabric_states & {"Not Started", "In Progress"}))


def query() -> DriverView:
    return parse_query(programs.output_of(["nvidia-smi", "-q", "-x"], QUERY_SECONDS))
