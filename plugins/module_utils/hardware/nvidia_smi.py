"""What only the driver knows about a GPU: its minor number, UUID and name."""

from __future__ import annotations

import re
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .. import programs
from ..errors import Refusal

QUERY_SECONDS = 90
# Parts of <gpu> that every working GPU can read. Others, such as its addressing mode, fail on healthy GPUs too.
VITAL_PARTS = (
    *("product_name", "performance_state", "fb_memory_usage", "utilization", "ecc_errors", "remapped_rows"),
    *("temperature", "gpu_power_readings", "power_readings", "clocks", "clocks_event_reasons"),
    "clocks_throttle_reasons",
)
# A GPU counts as dead when this many vital parts are unreadable. Fewer may be just a failed query.
DEAD_PARTS = 3
NEEDS_RESET = "GPU requires reset"
_PROCESS_NAME = re.compile(r"<process_name>(?:(?!\n<nvidia_smi_log).){0,4096}?</process_name>", re.DOTALL)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class DriverGpu(NamedTuple):
    minor: int
    uuid: str | None
    name: str | None


class DriverView(NamedTuple):
    """What nvidia-smi reports. `gpus` has the usable GPUs, by bus id."""

    version: str | None
    gpus: dict[str, DriverGpu]
    fabric_incomplete: bool = False
    mig_gpus: int = 0


def sysfs_bus_id(bus_id: str) -> str:
    """Converts a bus id from nvidia-smi's form (eight digits of domain, upper case) to the kernel's."""
    domain, rest = bus_id.strip().lower().split(":", 1)
    return f"{int(domain, 16):04x}:{rest}"


def without_noise(xml: str) -> str:
    """Removes process names and characters that XML forbids.

    Users choose those names, and nvidia-smi prints them raw.
    """
    return _NOT_XML.sub("", _PROCESS_NAME.sub("", xml))


def values_of(element: Element) -> set[str]:
    """Returns every text within the element, without nvidia-smi's square brackets."""
    return {text.strip().strip("[]") for text in element.itertext()}


def unreadable_parts(gpu: Element) -> list[str]:
    """Returns the names of the vital parts for which this GPU reports an error instead of a value."""
    return [part.tag for part in gpu if part.tag in VITAL_PARTS and values_of(part) & {"Unknown Error", NEEDS_RESET}]


def parse_query(xml: str) -> DriverView:
    """Parses the output of `nvidia-smi -q -x`. GPUs that are lost, dead or without a minor number are left out."""
    try:
        root = ElementTree.fromstring(without_noise(xml).lstrip())
        if root.tag != "nvidia_smi_log":
            raise ValueError(f"its root is <{root.tag}>")
        gpus = {
            sysfs_bus_id(gpu.attrib["id"]): DriverGpu(int(minor), gpu.findtext("uuid"), gpu.findtext("product_name"))
            for gpu in root.findall("gpu")
            if (minor := gpu.findtext("minor_number", "").strip()).isdigit()
            and "GPU is lost" not in values_of(gpu)
            and len(unreadable_parts(gpu)) < DEAD_PARTS
        }
    except (ElementTree.ParseError, ValueError, KeyError) as error:
        raise Refusal(f"the output of nvidia-smi cannot be read ({error})") from error
    fabric_states = {(state.text or "").strip() for state in root.findall("gpu/fabric/state")}
    version = root.findtext("kmd_version") or root.findtext("driver_version")
    mig_modes = [(mode.text or "").strip() for mode in root.findall("gpu/mig_mode/current_mig")]
    return DriverView(version, gpus, bool(fabric_states & {"Not Started", "In Progress"}), mig_modes.count("Enabled"))


def query() -> DriverView:
    return parse_query(programs.output_of(["nvidia-smi", "-q", "-x"], QUERY_SECONDS))
