"""Kubernetes: each member's programs and its joining, and the cluster's own objects."""

from __future__ import annotations

import hashlib
import json
from typing import TypedDict

from ...module_utils.errors import Finding, Refusal
from ...module_utils.kubernetes import places
from ...module_utils.kubernetes.api import Object
from ...module_utils.records import CONTROL_PLANE, Node
from ..planning import apt_settings, slurm_values
from ..planning.component import Component, Package, Setback
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import Command, Download
from ..planning.inputs import Inputs
from ..planning.kubernetes import addons, checks, documents, helm, host_setup, membership, releases, turns
from ..planning.kubernetes.host_setup import Setup
from ..planning.shapes import NAMESPACE, PATH, URL, VERSION

PACKAGES = ("containernetworking-plugins", "haproxy", "iptables", "nftables")
# Each brings a runc, and conflicts with the system's.
WITH_RUNC = ("containerd.io", "moby-runc")
READ_AT_CREATION = ("kubernetes_kubeadm_config", "kubernetes_proxy_config")
MIRRORS = "kubernetes_registry_mirrors"
FIND_NODE = f'! kubectl --kubeconfig={places.KUBELET_CONF} --request-timeout=20s get node "$0" 2>&1 | grep -q NotFound'


class Upgrade(TypedDict):
    version: str
    downloads: list[Download]
    commands: list[Command]
    # The first control-plane host changes what belongs to the whole cluster.
    is_first: bool


class Plan(TypedDict):
    node_name: str
    address: str
    version: str
    packages: list[str]
    downloads: list[Download]
    unpack: list[Command]
    around_pods: Setup
    under_pods: Setup
    turn: turns.Turn | None
    image_imports: list[Command]
    # A kubelet registers only when it starts, so it is restarted when its node has been deleted.
    register_again: list[Command]
    step: membership.Step | None
    is_control_plane: bool
    # For that step.
    documents: list[Object]
    # What the playbook upgrade does on a control-plane host.
    upgrade: Upgrade | None


class ClusterPlan(TypedDict):
    name: str
    servers: list[str]
    with_slurm: bool
    fixed: dict[str, str]
    settings_digest: str
    # The name and address of each control-plane host that joins in this run.
    joining_servers: dict[str, str]
    needs_keys: bool
    needs_token: bool
    labels: dict[str, dict[str, str]]
    # Hosts of this run that are no members, though Kubernetes may still list them.
    departed: list[str]
    objects: list[Object]
    kubeconfig: str | None
    # With Slurm, its role stores the records.
    records: list[Node]


def plan_host(context: HostContext) -> Plan | None:
    host, inputs = context.host, context.inputs
    if host.inventory_name == inputs.controller and inputs.control_plane and _has_charts(inputs):
        context.ask(releases.helm)  # So that preflight lists the download.
    if host.leaves or not context.ask(membership.is_member):
        return None
    wanted, runtime = inputs.settings["kubernetes_version"], host.settings["kubernetes_containerd_version"]
    if not (VERSION.fits(wanted) and VERSION.fits(runtime)):
        return None  # That is reported.
    if missing := [name for name in inputs.control_plane if name not in context.addresses]:
        raise Refusal(f"The control-plane host {missing[0]} is not set up yet. Include it in the run.")
    releases.check_runtime(wanted, runtime)
    step, version = membership.step(host, inputs), membership.kubelet_version(host, inputs)
    downloads, unpack = releases.kubernetes(context, version)
    containerd, archive, unpack_archive = releases.containerd(context)
    servers = [context.addresses[name] for name in inputs.control_plane]
    context.fetches |= dict.fromkeys(_images(inputs), MIRRORS)
    restart = Command(run=["systemctl", "restart", "kubelet"], unless=["sh", "-c", FIND_NODE, context.name])
    for_step = {"init": documents.for_init(context, version), "join": [documents.for_join(context)]}
    return Plan(
        node_name=context.name,
        address=context.address,
        version=version,
        packages=[package.name for package in packages(context)],
        downloads=[*downloads, archive],
        unpack=[*unpack, unpack_archive],
        around_pods=host_setup.around_pods(context, servers),
        under_pods=host_setup.under_pods(context, version, containerd, apt_settings.proxy_environment(host.settings)),
        turn=turns.plan(context, version),
        image_imports=host_setup.image_imports(context),
        register_again=[] if step else [restart],
        step=step,
        is_control_plane=CONTROL_PLANE in host.groups,
        documents=for_step[step] if step else [],
        upgrade=_upgrade(context),
    )


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    inputs, settings = cluster.inputs, cluster.inputs.settings
    if not inputs.control_plane:
        return None
    plans = [plan for context in cluster.hosts.values() if (plan := context.ask(plan_host))]
    digest = hashlib.sha256(
        json.dumps([settings[name] for name in READ_AT_CREATION], sort_keys=True).encode()
    ).hexdigest()
    cluster.warnings += _warnings(inputs, digest)
    return ClusterPlan(
        name=slurm_values.cluster_name(settings),
        servers=helm.servers(cluster),
        with_slurm=inputs.slurm_controller is not None,
        fixed={name: settings[name] for name in checks.FIXED},
        settings_digest=digest,
        joining_servers={
            plan["node_name"]: plan["address"] for plan in plans if plan["step"] == "join" and plan["is_control_plane"]
        },
        needs_keys=any(plan["step"] for plan in plans),
        needs_token=any(plan["step"] == "join" for plan in plans),
        labels={name: node["kubernetes"]["labels"] for name, node in cluster.records.items() if "kubernetes" in node},
        departed=[context.name for context in cluster.hosts.values() if not context.host.is_in_kubernetes],
        objects=_objects(cluster),
        kubeconfig=settings["kubernetes_kubeconfig"] or None,
        records=[] if inputs.slurm_controller else list(cluster.records.values()),
    )


def packages(context: HostContext) -> list[Package]:
    if not context.host.is_in_kubernetes:
        return []
    has_runc = not context.host.stack["packages"].keys().isdisjoint(WITH_RUNC)
    return [Package(name) for name in (PACKAGES if has_runc else (*PACKAGES, "runc"))]


def shared_mounts(cluster: ClusterContext) -> dict[str, bool]:
    workers = filter(membership.is_worker, cluster.all_records.values())
    return dict(sorted(mount for node in workers for mount in node["kubernetes"]["mounts"].items()))


def _upgrade(context: HostContext) -> Upgrade | None:
    versions, wanted = membership.api_versions(context.inputs), context.inputs.settings["kubernetes_version"]
    if versions.get(context.host.inventory_name, wanted) == wanted:
        return None
    downloads, commands = releases.kubernetes(context, wanted)
    is_first = context.host.inventory_name == next(iter(versions)) and wanted not in versions.values()
    return Upgrade(version=wanted, downloads=downloads, commands=commands, is_first=is_first)


def _objects(cluster: ClusterContext) -> list[Object]:
    settings, objects = cluster.inputs.settings, addons.node_readers()
    if settings["kubernetes_network"] == "flannel":
        objects += addons.flannel(settings)
    if settings["kubernetes_gpu_plugin"]:
        objects += addons.gpu_plugin(settings)
    if settings["kubernetes_rdma_plugin"]:
        objects += addons.rdma_plugin(settings)
    if settings["kubernetes_storage_class"]:
        objects.append(addons.storage_class())
    for namespace in dict.fromkeys(settings["kubernetes_namespaces"]):
        objects += [
            addons.new("v1", "Namespace", namespace),
            *addons.mount_claims(namespace, cluster.ask(shared_mounts)),
        ]
    return objects


def _images(inputs: Inputs) -> list[str]:
    settings = inputs.settings
    names = ["flannel", "flannel_cni"] if settings["kubernetes_network"] == "flannel" else []
    names += [name for name in ("gpu_plugin", "rdma_plugin") if settings[f"kubernetes_{name}"]]
    registry = settings["kubernetes_kubeadm_config"].get("imageRepository", "registry.k8s.io")
    of_kubeadm = f"{registry}, for the images that kubeadm {settings['kubernetes_version']} pins"
    return [of_kubeadm, places.PAUSE_IMAGE, *(addons.image(settings, name) for name in names)]


def _has_charts(inputs: Inputs) -> bool:
    return bool(inputs.settings["kueue_enabled"] or inputs.settings["slinky_enabled"])


def _warnings(inputs: Inputs, digest: str) -> list[Finding]:
    wanted, running, found = inputs.settings["kubernetes_version"], membership.cluster_version(inputs), []
    if running != wanted:
        found.append(Finding("", f"Kubernetes stays at {running}", f"Run the playbook upgrade to move it to {wanted}."))
    elif releases.parse(wanted)[1] < releases.OLDEST_MAINTAINED_MINOR:
        found.append(Finding("", f"Kubernetes {wanted} gets no more security fixes", "Raise kubernetes_version."))
    stored = inputs.stored.kubernetes if inputs.stored else None
    if stored and stored["is_created"] and stored["settings_digest"] != digest:
        cause = f"A change of {' or '.join(READ_AT_CREATION)} has no effect on a cluster that exists"
        found.append(Finding("", cause, "Undo it, and follow kubeadm's guide to reconfiguring a cluster."))
    return found


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    packages=packages,
    needs_group=CONTROL_PLANE,
    cluster_wide=(
        *("kubernetes_version", *checks.FIXED, *READ_AT_CREATION, "kubernetes_kubeconfig", "kubernetes_images"),
        *("kubernetes_gpu_plugin", "kubernetes_rdma_plugin", "kubernetes_namespaces"),
        *("kubernetes_storage_class", "kubernetes_storage_mount"),
    ),
    shapes={
        **dict.fromkeys(("kubernetes_version", "kubernetes_containerd_version"), VERSION),
        **dict.fromkeys(("kubernetes_url", "kubernetes_containerd_url", "kubernetes_helm_url"), URL),
        **dict.fromkeys(("kubernetes_image_archives", "kubernetes_storage_mount"), PATH),
        "kubernetes_namespaces": NAMESPACE,
    },
    check_values=checks.of_mappings,
    check_cluster_values=checks.of_cluster,
    idle_results=("kubernetes_configured",),
    optional_results={
        "kubernetes_merged": Setback("Your kubeconfig lacks the cluster", "Mend that, or set kubernetes_kubeconfig.")
    },
)
