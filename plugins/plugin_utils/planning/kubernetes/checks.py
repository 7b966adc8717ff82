"""Problems with Kubernetes's groups and variables, which stop a run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network

from ....module_utils.errors import Finding, Refusal, some_of
from ....module_utils.kubernetes import places
from ....module_utils.records import COMPUTE_GROUPS, CONTROL_PLANE, KUBERNETES_NODES
from ..inputs import Inputs, Settings
from ..shapes import SHA256, URL, VERSION
from . import addons, membership, releases

FIXED = ("kubernetes_network", "kubernetes_pod_network", "kubernetes_service_network")
# Each node gets a range of this size for its pods.
NODE_PREFIX = 24
NAME = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
HOST_NAME = r"[a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?"
# For each variable that is a mapping: the pattern of its keys, that of its values, and an example.
MAPPINGS = {
    "kubernetes_labels": (
        rf"(?!([^/]*\.)?{re.escape(places.DOMAIN)}/)({HOST_NAME}/)?{NAME}",
        f"({NAME})?",
        'team: "a"',
    ),
    "kubernetes_registry_mirrors": (rf"{HOST_NAME}(:\d+)?", URL.pattern, "docker.io: https://mirror.example.com"),
    "kubernetes_sha256": (r"[\w./-]+", SHA256.pattern, "v1.36.4/bin/linux/amd64/kubeadm: SHA256"),
    "kubernetes_images": ("|".join(addons.IMAGES), r"[\w./:@-]+", "flannel: registry.example.com/flannel:v0.28.9"),
}


def of_mappings(settings: Settings) -> list[Finding]:
    return [
        # An address with an @ may hold a password, so no value is quoted.
        Finding("", f"{name} cannot hold {key!r} with that value", f"Write it like {example}.")
        for name, (keys, values, example) in MAPPINGS.items()
        for key, value in settings.get(name, {}).items()
        if not (re.fullmatch(keys, key, re.ASCII) and isinstance(value, str) and re.fullmatch(values, value, re.ASCII))
    ]


def of_cluster(inputs: Inputs) -> list[Finding]:
    problems = [] if inputs.alone else list(_of_groups(inputs))
    if inputs.control_plane:
        problems += [*of_mappings(inputs.settings), *_of_networks(inputs), *_of_versions(inputs)]
    return problems


def is_network(text: str) -> bool:
    try:
        return str(IPv4Network(text)) == text
    except ValueError:
        return False


def _of_groups(inputs: Inputs) -> Iterator[Finding]:
    nodes = set(inputs.groups.get(KUBERNETES_NODES, []))
    for_slurm = {name for group in COMPUTE_GROUPS for name in inputs.groups.get(group, [])} - nodes
    if nodes and not inputs.control_plane:
        yield Finding("", f"The group {KUBERNETES_NODES} has hosts, but {CONTROL_PLANE} has none", "Put one in it.")
    if len(inputs.control_plane) not in (0, 1, 3):
        cause = f"The group {CONTROL_PLANE} has {len(inputs.control_plane)} hosts"
        yield Finding("", cause, "Give it one or three, because etcd needs a majority.")
    for name in sorted(for_slurm.intersection(inputs.control_plane)):
        fix = f"Put it in {KUBERNETES_NODES} too, or choose another host."
        yield Finding(name, "It cannot be in Kubernetes's control plane and run Slurm's jobs", fix)
    if inputs.control_plane and not inputs.slurm_controller:
        if idle := sorted({*for_slurm, *inputs.groups.get("slurm_login", [])}):
            fix = f"Put a host in slurm_controller. For Kubernetes alone, list every node in {KUBERNETES_NODES}."
            yield Finding("", f"{some_of(idle)} would belong to Slurm, which has no controller", fix)
        if with_slurm := [name for name, node in inputs.stored_nodes.items() if "slurm_controller" in node["groups"]]:
            yield Finding("", f"{with_slurm[0]} is on record as Slurm's controller", "Keep it in slurm_controller.")
    for host in inputs.hosts:
        if inputs.control_plane and host.leaves and membership.status(host)["api_version"]:
            yield Finding(host.inventory_name, "A control plane cannot shrink", f"Put it back in {CONTROL_PLANE}.")


def _of_networks(inputs: Inputs) -> Iterator[Finding]:
    settings = inputs.settings
    if wrong := [name for name in FIXED[1:] if not is_network(settings[name])]:
        yield from (Finding("", f"{name} is not an IPv4 network", "Write it like 10.244.0.0/14.") for name in wrong)
        return
    networks = {name: IPv4Network(settings[name]) for name in FIXED[1:]}
    stored = inputs.stored.kubernetes if inputs.stored else None
    for name, value in stored["fixed"].items() if stored else ():
        if settings[name] != value:
            yield Finding("", f"Kubernetes was created with another {name}, which cannot change", f"Set it to {value}.")
    pods, services = networks.values()
    if pods.overlaps(services) or not (8 <= pods.prefixlen <= NODE_PREFIX and 12 <= services.prefixlen <= 27):
        fix = f"Give pods a /8 to /{NODE_PREFIX}, and services a /12 to /27 outside that."
        yield Finding("", f"{' and '.join(networks)} do not fit", fix)
    elif (room := 2 ** (NODE_PREFIX - pods.prefixlen)) < len(
        {*inputs.control_plane, *inputs.groups.get(KUBERNETES_NODES, [])}
    ):
        yield Finding("", f"kubernetes_pod_network has room for {room} hosts", "Choose a larger network.")
    for host in inputs.hosts:
        for address, link in host.status["addresses"].items():
            for name, network in networks.items():
                is_own = membership.status(host)["is_ours"] and network is pods
                if not is_own and IPv4Address(address) in network:
                    cause = f"Its address on {link} is within {name}"
                    yield Finding(host.inventory_name, cause, "Choose a network that the site does not use.")


def _of_versions(inputs: Inputs) -> Iterator[Finding]:
    if not VERSION.fits(wanted := inputs.settings["kubernetes_version"]):
        return  # Its shape is reported.
    members = {
        node["inventory_name"]: node["kubernetes"]["version"]
        for node in inputs.stored_nodes.values()
        if "kubernetes" in node and node["inventory_name"] not in inputs.hosts_by_name and membership.is_created(inputs)
    }
    found = ((host.inventory_name, membership.status(host)) for host in inputs.hosts)
    members |= {name: each["kubelet_version"] for name, each in found if each["is_joined"] and each["kubelet_version"]}
    try:
        releases.check_upgrade(membership.cluster_version(inputs), wanted, members | membership.api_versions(inputs))
    except Refusal as error:
        yield error.about("")
