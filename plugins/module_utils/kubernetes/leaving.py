"""Takes Kubernetes off this host. The caller has made sure that no work runs here. It can be repeated."""

from __future__ import annotations

import json
import shutil
import socket
from pathlib import Path

from .. import programs
from ..errors import Refusal
from . import places, routes, survey
from .kubeadm import Kubeadm

HELPERS = ("railyard-pod-routes.service", "railyard-volumes.service", "railyard-certificates.timer")
UNITS = (
    *HELPERS,
    "railyard-certificates.service",
    "kubelet.service",
    "containerd.service",
    "railyard-api-proxy.service",
)
INTERFACES = ("cni0", "flannel.1")
TABLES = ("kube-proxy", routes.TABLE)
CHAINS = ("KUBE-", "CNI-", "FLANNEL-")
DIRECTORIES = (
    *(places.CONFIGURATION, places.KUBEADM_HOME, places.STATE),
    *map(Path, ("/var/lib/cni", "/run/flannel", "/var/log/pods", "/var/log/containers")),
)
CTR = ["ctr", "--namespace=k8s.io"]


def leave() -> None:
    _stop(*HELPERS)
    if version := survey.read()["kubelet_version"]:
        programs.output_of(["systemctl", "start", "containerd"])
        Kubeadm(version).reset()
        # kubeadm only warns of a container that it could not stop, and that one may still hold a GPU.
        if programs.output_of([*CTR, "tasks", "list", "--quiet"]).strip():
            raise Refusal("Some containers did not stop. Reboot the host, and run this again.")
        if images := programs.output_of([*CTR, "images", "list", "--quiet"]).split():
            programs.output_of([*CTR, "images", "remove", "--sync", *images], 900)
        _stop("kubelet.service")
        (places.UNITS / "kubelet.service").unlink()
    _stop(*UNITS)
    _clear_network()
    links = [
        path for path in places.LINKS.iterdir() if path.is_symlink() and places.PROGRAMS in path.readlink().parents
    ]
    if places.ROOT_KUBECONFIG.is_symlink() and places.ROOT_KUBECONFIG.readlink() == places.ADMIN_CONF:
        links.append(places.ROOT_KUBECONFIG)
    own_files = (places.CNI_CONF, places.SYSCTL_CONF, places.POD_SPEC, Path("/opt/cni/bin/flannel"))
    for path in (*links, *own_files, *(places.UNITS / unit for unit in UNITS)):
        path.unlink(missing_ok=True)
    for directory in (*DIRECTORIES, places.PROGRAMS):
        shutil.rmtree(directory, ignore_errors=True)
    programs.output_of(["systemctl", "daemon-reload"])
    places.MEMBER.unlink(missing_ok=True)
    Path(places.COMMAND).unlink(missing_ok=True)


def _stop(*units: str) -> None:
    for unit in units:
        if (places.UNITS / unit).exists():
            programs.output_of(["systemctl", "disable", "--now", unit], 180)


def _clear_network() -> None:
    """`kubeadm reset` leaves all of this."""
    for _, name in socket.if_nameindex():
        if name in INTERFACES:
            programs.output_of(["ip", "link", "delete", name])
    programs.output_of(["ip", "route", "flush", "protocol", routes.PROTOCOL])
    for entry in json.loads(programs.output_of(["nft", "--json", "list", "tables"]))["nftables"]:
        if entry.get("table", {}).get("name") in TABLES:
            programs.output_of(["nft", "delete", "table", entry["table"]["family"], entry["table"]["name"]])
    for program in ("iptables", "ip6tables"):
        saved = programs.output_of([f"{program}-save"]).splitlines(keepends=True)
        if (kept := [line for line in saved if not any(chain in line for chain in CHAINS)]) != saved:
            (places.STATE / program).write_text("".join(kept))
            programs.output_of([f"{program}-restore", str(places.STATE / program)])
