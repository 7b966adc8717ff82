"""What a vendor asks of a server: its serial numbers, slots, and firmware and driver versions."""

from __future__ import annotations

import re
from typing import TypedDict
from xml.etree import ElementTree

from . import nvidia_smi

# It needs only a shell, so it also runs inside a job on any cluster. Only root can read a server's serial number.
SCRIPT = """
sysfs=${1:-/sys}
show() { value=$(head -n 1 "$2" 2>/dev/null) && echo "$1 $value"; }
dmi=$sysfs/class/dmi/id
show 'server - vendor' "$dmi/sys_vendor"
show 'server - product' "$dmi/product_name"
show 'server - serial' "$dmi/product_serial"
show 'server - board_serial' "$dmi/board_serial"
show 'server - bios' "$dmi/bios_version"
show 'server - driver' "$sysfs/module/nvidia/version"
echo "server - kernel $(uname -r)"
echo "server - system $(. /etc/os-release; echo "$PRETTY_NAME")"
for slot in "$sysfs"/bus/pci/slots/*; do show "slot ${slot##*/} address" "$slot/address"; done
for adapter in "$sysfs"/class/infiniband/*; do
    [ -e "$adapter" ] || continue
    name=${adapter##*/}
    echo "adapter $name bus_id $(basename "$(readlink -f "$adapter/device")")"
    show "adapter $name board" "$adapter/board_id"
    show "adapter $name firmware" "$adapter/fw_ver"
    show "adapter $name guid" "$adapter/node_guid"
done
true
"""
# Where nvidia-smi has each, in newer and older drivers.
GPU_FACTS = {
    "name": ("product_name",),
    "serial": ("serial",),
    "uuid": ("uuid",),
    "part_number": ("board_part_number",),
    "module": (".//module_id", "gpu_module_id"),
    "vbios": ("vbios_version",),
    "inforom": ("inforom_version/img_version",),
}
NO_VALUE = ("", "N/A", "Unknown Error", "GPU is lost", nvidia_smi.NEEDS_RESET)
Facts = dict[str, str]


class Identity(TypedDict):
    """What could not be read is left out."""

    server: Facts
    # By bus id.
    gpus: dict[str, Facts]
    # By name.
    adapters: dict[str, Facts]


def parse(script_output: str, nvidia_smi_xml: str) -> Identity:
    parts: dict[str, dict[str, Facts]] = {"server": {}, "slot": {}, "adapter": {}}
    for kind, name, key, value in re.findall(r"^(server|slot|adapter) (\S+) (\w+) +(\S.*)", script_output, re.M):
        parts[kind].setdefault(name, {})[key] = value.strip()
    slots = {facts.get("address"): name for name, facts in parts["slot"].items()}
    gpus = gpus_in(nvidia_smi_xml)
    for bus_id, facts in [*gpus.items(), *((each.get("bus_id", ""), each) for each in parts["adapter"].values())]:
        if slot := slots.get(bus_id.rpartition(".")[0]):
            facts["slot"] = slot
    return Identity(server=parts["server"].get("-", {}), gpus=gpus, adapters=parts["adapter"])


def gpus_in(xml: str) -> dict[str, Facts]:
    """The GPUs that give their serial number or UUID."""
    try:
        root = ElementTree.fromstring(nvidia_smi.without_noise(xml).lstrip())
        elements = {nvidia_smi.sysfs_bus_id(gpu.attrib["id"]): gpu for gpu in root.findall("gpu")}
    except (ElementTree.ParseError, ValueError, KeyError):
        return {}
    gpus = {}
    for bus_id, gpu in elements.items():
        texts = ((key, gpu.findtext(path, "").strip()) for key, paths in GPU_FACTS.items() for path in paths)
        facts = {key: text for key, text in texts if text.strip("[]") not in NO_VALUE}
        if facts.keys() & {"serial", "uuid"}:
            gpus[bus_id] = facts
    return gpus


def with_lost_parts(present: Identity, earlier: Identity) -> Identity:
    """A GPU that has fallen off the bus tells nothing, and it is the one that the vendor will ask about."""
    lost = {bus_id: facts | {"state": "not answering"} for bus_id, facts in earlier["gpus"].items()}
    gpus = dict(sorted((lost | present["gpus"]).items()))
    return Identity(server=earlier["server"] | present["server"], gpus=gpus, adapters=present["adapters"])


def lines(identity: Identity) -> list[str]:
    def listed(facts: Facts) -> str:
        return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in facts.items()) or "not known"

    return [
        f"Server: {listed(identity['server'])}",
        *(f"GPU {bus_id}: {listed(facts)}" for bus_id, facts in identity["gpus"].items()),
        *(f"Adapter {name}: {listed(facts)}" for name, facts in identity["adapters"].items()),
    ]
