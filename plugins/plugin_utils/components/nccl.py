"""A GPU node's NCCL: its packages, its settings and its topology file."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.errors import Refusal, some_of
from ...module_utils.hardware.catalog import AMAZON, gpu_model
from ...module_utils.text import HEADER
from ...module_utils.topology import nccl_files, nccl_xml, pairing
from ...module_utils.versions.packages import nccl_packages
from ..planning import gpu_stack, node_network
from ..planning.component import Component, Package
from ..planning.context import HostContext
from ..planning.node_network import find
from ..planning.shapes import VERSION, Shape

TOPOLOGY_FILE = "/etc/nccl/topology.xml"


class NcclSettings(TypedDict):
    """What railyard-nccl-conf merges into /etc/nccl.conf."""

    text: str
    # The names that the operator chose. These outrank an image's own settings.
    declared: list[str]


class Plan(TypedDict):
    packages: list[str]
    settings: NcclSettings
    topology: str | None
    # As for a file of railyard.gpu.ensure. An image's own file at that path is ignored.
    topology_state: str


def package_names(context: HostContext) -> list[str]:
    stack, settings = context.ask(gpu_stack.choose), context.host.settings
    if stack is None or not settings["nccl_install"]:
        return []
    names = nccl_packages(stack.situation, stack.driver, stack.cuda, settings["nccl_version"])
    if settings["nccl_version"] and not names:
        raise Refusal("There is no NCCL package for it in the system's archive. Set cuda_origin: nvidia.")
    return names


def plan_host(context: HostContext) -> Plan | None:
    host, settings, names = context.host, context.host.settings, context.ask(package_names)
    if not (host.is_gpu_node and node_network.is_known(context)) or context.inputs.for_image:
        return None
    adapters = node_network.fabric_adapters(host)
    if nameless := [adapter["bus_id"] for adapter in adapters if not adapter["rdma_name"]]:
        raise Refusal(f"The adapter {some_of(nameless)} is no RDMA device. Load its driver, or do not name it.")
    flat = pairing.has_flat_view(host.machine, adapters)
    xml = _declared_topology(context)
    mode = settings["nccl_topology"]
    if xml is None and mode == "always":
        xml = nccl_files.from_discovered_tree(host.machine, adapters)
    in_force = xml is not None and (mode == "always" or (mode == "auto" and flat))
    # On AWS, the EFA plugin brings the instance type's own file.
    image_file = host.stack.get("foreign_nccl", {}).get("NCCL_TOPO_FILE")
    if mode == "auto" and flat and xml is None and not image_file and adapters[0]["vendor"] != AMAZON:
        cause = "This virtual machine hides its PCIe switches, so NCCL will turn GPUDirect off"
        context.warn(cause, "Give the provider's nccl_topology_file, or nccl_pairing.")
    if mode == "auto" and xml and not flat:
        cause = "Its topology file is not in force, as NCCL sees the real one"
        context.warn(cause, "To force it, set nccl_topology: always.")
    declared = set(settings["nccl_conf"])
    if in_force or mode == "never":
        declared.add("NCCL_TOPO_FILE")
    if node_network.declared_adapters(host):
        declared.add("NCCL_IB_HCA")
    text = HEADER + nccl_files.nccl_conf(adapters, TOPOLOGY_FILE if in_force else None, settings["nccl_conf"])
    state_without_xml = "ignored" if image_file == TOPOLOGY_FILE else "absent"
    return Plan(
        packages=names,
        settings=NcclSettings(text=text, declared=sorted(declared)),
        topology=xml,
        topology_state="file" if xml else state_without_xml,
    )


def packages(context: HostContext) -> list[Package]:
    return [Package(name, "later") for name in context.ask(package_names)]


def _declared_topology(context: HostContext) -> str | None:
    host, machine = context.host, context.host.machine
    if host.topology_file is not None:
        try:
            system = nccl_xml.parse(host.topology_file.encode())
        except nccl_xml.Rejected as error:
            raise Refusal(
                f"In nccl_topology_file, {error}. NCCL would fail or misread it: correct that file."
            ) from error
        present = {device["bus_id"] for device in [*machine["gpus"], *machine["adapters"]]}
        if strangers := sorted(nccl_xml.device_bus_ids(system) - present):
            raise Refusal(
                f"nccl_topology_file names devices that it lacks: {some_of(strangers)}. Give this model's file."
            )
        for remark in nccl_xml.warnings(system):
            cause, _, fix = remark.rpartition(". ")
            context.warn(f"In nccl_topology_file, {cause}", f"{fix}.")
        return host.topology_file
    if not host.settings["nccl_pairing"]:
        return None
    groups = []
    for row in host.settings["nccl_pairing"]:
        gpus = find(row["gpus"], machine["gpus"], "GPU")
        numa_node = max(0, gpus[0]["numa_node"] if gpus else 0) if row["numa_node"] is None else row["numa_node"]
        groups.append(nccl_files.Group(numa_node, gpus, find(row["adapters"], machine["adapters"], "adapter")))
    if sorted(gpu["bus_id"] for group in groups for gpu in group.gpus) != sorted(
        gpu["bus_id"] for gpu in machine["gpus"]
    ):
        raise Refusal("nccl_pairing must name each of its GPUs once. Put GPUs that share a switch in one entry.")
    xml = nccl_files.from_groups(groups, gpu_model(machine["gpus"][0]).link_speed)
    try:
        nccl_xml.parse(xml.encode())
    except nccl_xml.Rejected as error:
        raise Refusal(f"nccl_pairing gives a bad file ({error}). Name each adapter once.") from error
    return xml


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    packages=packages,
    shapes={"nccl_version": Shape(VERSION.pattern, "Write it like 2.30.7.")},
)
