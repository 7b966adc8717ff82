"""The files, commands and services of one member."""

from __future__ import annotations

import hashlib
import json
from typing import TypedDict

from ....module_utils.kubernetes import places
from ....module_utils.kubernetes.settings import Member
from ....module_utils.text import HEADER
from .. import ssh_admins
from ..context import HostContext
from ..entries import Command, File, Service
from . import addons, documents, membership, record, releases, units

SYSCTL = ("net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables")
# What NCCL reads. The role nccl writes them.
NCCL_FILES = ["/etc/nccl.conf", "/etc/nccl"]
VOLUMES_FOLDER = "kubernetes-volumes"
PAM_LINE = f"# Only administrators log in. Everyone else uses pods.\naccount requisite {ssh_admins.PAM_MODULE}"
IMPORT = 'ctr --namespace=k8s.io images import --label=io.cri-containerd.pinned=pinned "$0" && touch "$1"'
LINK = 'mkdir -p "${1%/*}" && ln -sfn "$0" "$1"'


class Setup(TypedDict):
    files: list[File]
    commands: list[Command]
    services: list[Service]


def volumes_mount(context: HostContext) -> str | None:
    """The mount on which a control-plane host makes the volumes of the default storage class."""
    settings, writable = context.inputs.settings, [path for path, can in record.shared_mounts(context).items() if can]
    if not settings["kubernetes_storage_class"] or context.host.inventory_name not in context.inputs.control_plane:
        return None
    wanted = settings["kubernetes_storage_mount"]
    mount = min(writable, key=lambda path: (path == "/home", path), default=None) if wanted is None else wanted
    if mount not in writable:
        fix = "Give it a shared writable mount, correct kubernetes_storage_mount, or turn kubernetes_storage_class off."
        context.warn("It has no mount on which to make volumes, so claims without a volume wait", fix)
        return None
    return str(mount)


def around_pods(context: HostContext, servers: list[str]) -> Setup:
    """What can change while pods run."""
    host, settings, mount = context.host, context.inputs.settings, context.ask(volumes_mount)
    is_control_plane = host.inventory_name in context.inputs.control_plane
    member = Member(
        format=places.FORMAT,
        name=context.name,
        runs_pods=host.runs_pods,
        is_control_plane=is_control_plane,
        pod_network=settings["kubernetes_pod_network"],
        volumes=f"{mount}/{VOLUMES_FOLDER}" if mount else None,
        volumes_mount=mount,
    )
    proxy = units.api_proxy(servers)
    setup = Setup(
        files=[File(path=str(places.MEMBER), content=json.dumps(member, indent=1) + "\n"), *proxy, *_ssh(context)],
        commands=[],
        services=[Service(name="railyard-api-proxy", watch=[file["path"] for file in proxy])],
    )
    mirrors = host.settings["kubernetes_registry_mirrors"]
    for registry, url in mirrors.items():
        setup["files"] += [
            File(path=f"{documents.REGISTRIES}/{registry}", state="directory"),
            File(path=f"{documents.REGISTRIES}/{registry}/hosts.toml", content=documents.for_mirror(url)),
        ]
    setup["files"].append(File(path=documents.REGISTRIES, state="directory", exclusive=True))
    setup["files"].append(File(path=str(places.STATE), state="directory"))
    if settings["kubernetes_network"] == "flannel":
        setup["files"].append(File(path=str(places.CNI_CONF), content=json.dumps(addons.FLANNEL_CNI, indent=1) + "\n"))
    if is_control_plane:
        setup["files"] += units.certificate_timer()
        setup["services"].append(Service(name="railyard-certificates.timer"))
        link = _link(str(places.ADMIN_CONF), str(places.ROOT_KUBECONFIG))
        link["unless"] = ["sh", "-c", '[ -e "$0" ] || [ -L "$0" ]', str(places.ROOT_KUBECONFIG)]
        setup["commands"].append(link)
    for name, purpose, verb, is_wanted in (
        ("railyard-pod-routes", "Routes to other nodes' pods", "routes", settings["kubernetes_network"] == "routed"),
        ("railyard-volumes", "Volumes of the default storage class", "volumes", mount),
    ):
        if is_wanted:
            setup["files"].append(unit := units.helper(name, purpose, verb))
            setup["services"].append(Service(name=name, watch=[unit["path"], str(places.MEMBER)]))
        else:
            setup["services"].append(Service(name=name, state="stopped"))
    return setup


def under_pods(context: HostContext, version: str, containerd: str, environment: dict[str, str]) -> Setup:
    """containerd and the kubelet, which change only while the node is idle."""
    host, directory = context.host, f"{places.PROGRAMS}/v{version}"
    has_gpus = host.is_gpu_node and host.runs_pods
    has_plugin = has_gpus and context.inputs.settings["kubernetes_gpu_plugin"]
    of_containerd = [
        File(path=str(places.SYSCTL_CONF), content=HEADER + "".join(f"{key} = 1\n" for key in SYSCTL)),
        File(path=units.CONTAINERD_CONF, content=documents.for_containerd(host, has_plugin)),
        units.containerd(containerd, NCCL_FILES if has_gpus else [], environment),
    ]
    of_kubelet = [
        File(path=f"{units.KUBELET_CONFS}/railyard.conf", content=json.dumps(documents.for_kubelet(host), indent=1)),
        units.kubelet(context, version),
    ]
    commands = [_link(f"{directory}/{name}", f"{places.LINKS}/{name}") for name in releases.PROGRAMS]
    commands.append(_link(f"{containerd}/ctr", f"{places.LINKS}/ctr"))
    if membership.status(host)["is_joined"] and host.inventory_name not in context.inputs.control_plane:
        mark = str(places.configured_mark(version))
        commands.append(
            Command(run=[f"{directory}/kubeadm", "upgrade", "node"], unless=["test", "-e", mark], stamp=mark)
        )
    nccl = [File(path=NCCL_FILES[1], state="directory")] if has_gpus else []
    # A container gets the file that is there when it starts, so containerd need not watch what is in these.
    return Setup(
        files=[*nccl, *of_containerd, *of_kubelet],
        commands=commands,
        services=[
            Service(name="containerd", watch=[file["path"] for file in of_containerd]),
            Service(name="kubelet", watch=[file["path"] for file in of_kubelet], optional=True),
        ],
    )


def image_imports(context: HostContext) -> list[Command]:
    commands = []
    for path in context.host.settings["kubernetes_image_archives"]:
        stamp = f"{places.STATE}/images-{hashlib.sha256(path.encode()).hexdigest()[:12]}"
        commands.append(
            Command(run=["sh", "-c", IMPORT, path, stamp], unless=["test", stamp, "-nt", path], timeout=3600)
        )
    return commands


def _ssh(context: HostContext) -> list[File]:
    """Whoever can log in to a node can open its GPUs."""
    host = context.host
    if not host.runs_pods:
        return []
    return [
        File(path=ssh_admins.PROGRAM, content=ssh_admins.script(host), mode="0755"),
        File(path="/etc/pam.d/sshd", block=PAM_LINE if ssh_admins.is_restricted(host, context.inputs) else ""),
    ]


def _link(target: str, path: str) -> Command:
    return Command(
        run=["sh", "-c", LINK, target, path], unless=["sh", "-c", '[ "$(readlink "$1")" = "$0" ]', target, path]
    )
