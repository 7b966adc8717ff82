"""Kubernetes for the lab: its real programs in the mirror, their images, and the variables that fit lab hosts."""

from __future__ import annotations

import json
import re
import shutil
import tarfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from railyard.errors import RailyardError
from railyard.lab import image, pod_images, system
from railyard.lab.layout import Layout
from railyard.lab.stand_ins import mirror
from railyard.lab.stand_ins.apt import sha256

# The newest that conda-forge has.
DEFAULT_VERSION = "1.34.3"
CONTAINERD_PROGRAMS = ("containerd", "containerd-shim-runc-v2", "ctr")


@dataclass(frozen=True)
class Wish:
    nodes: int
    control_plane_hosts: int = 1
    version: str = DEFAULT_VERSION

    @property
    def control_plane(self) -> list[str]:
        return ["kube", "kube2", "kube3"][: self.control_plane_hosts]


def remembered(layout: Layout, wish: Wish | None) -> Wish | None:
    """A later `railyard lab up` without --kubernetes keeps what an earlier one asked for."""
    path = layout.directory / "kubernetes.json"
    if wish:
        path.write_text(json.dumps(asdict(wish)))
    return Wish(**json.loads(path.read_text())) if path.exists() else None


def ensure_mirror(layout: Layout, version: str) -> None:
    """Kubernetes and CoreDNS are conda-forge's. Debian has the rest, and its unstable release a containerd 2."""
    target, work = layout.mirror / "kubernetes", layout.cache / "kubernetes"
    archive = target / f"images-v{version}.tar"
    if archive.exists():
        return
    if not shutil.which("micromamba"):
        raise RailyardError("The lab gets Kubernetes from conda-forge, which needs micromamba. Put that on PATH.")
    print(f"Fetching Kubernetes {version}, and building its images", flush=True)
    work.mkdir(parents=True, exist_ok=True)
    programs, architecture = work / f"v{version}/bin", system.run(["dpkg", "--print-architecture"]).strip()
    if not (programs / "coredns").exists():
        names = [f"kubernetes-{part}={version}" for part in ("server", "node", "client")]
        channel = ["--override-channels", "--channel=conda-forge"]
        system.run(["micromamba", "create", "--yes", f"--prefix={programs.parent}", *channel, *names, "coredns"])
    (folder := target / f"v{version}/bin/linux/{architecture}").mkdir(parents=True, exist_ok=True)
    for name in ("kubeadm", "kubelet", "kubectl"):
        shutil.copy(programs / name, folder)
    if not any(target.glob("containerd/*/*.tar.gz")):
        _pack_containerd(work, target / "containerd", architecture)
    base = work / "base.tar"
    if not base.exists():
        image.extract("trixie", base, pod_images.BASE_PACKAGES)
    pod_images.write(draft := archive.with_suffix(".part"), base, programs, architecture)
    system.run(["chmod", "-R", "a+rX", str(target)])
    draft.rename(archive)


def variables(layout: Layout, wish: Wish) -> dict[str, Any]:
    folder, on_hosts = layout.mirror / "kubernetes", f"{mirror.ON_HOSTS}/kubernetes"
    containerd = next(folder.glob("containerd/*/*.tar.gz"))
    checksums = {str(path.relative_to(folder)): sha256(path) for path in sorted(folder.glob("v*/bin/linux/*/*"))}
    # With the usual times, a busy machine would make them lose their leases.
    times = {"leader-elect-lease-duration": "30s", "leader-elect-renew-deadline": "25s"}
    patient = {"extraArgs": [{"name": name, "value": value} for name, value in times.items()]}
    # The machine has no CAP_SYS_RESOURCE to give, and a lab host may not open every device.
    runtime = {
        "restrict_oom_score_adj": True,
        "containerd": {"runtimes": {"runc": {"privileged_without_host_devices": True}}},
    }
    return {
        "kubernetes_version": wish.version,
        "kubernetes_url": f"file:{on_hosts}",
        "kubernetes_containerd_version": containerd.parent.name.removeprefix("v"),
        "kubernetes_containerd_url": f"file:{on_hosts}/containerd",
        "kubernetes_sha256": checksums | {containerd.name: sha256(containerd)},
        "kubernetes_image_archives": [f"{on_hosts}/{path.name}" for path in sorted(folder.glob("images-*.tar"))],
        "kubernetes_kubeconfig": str(layout.directory / "kubeconfig"),
        "kubernetes_network": "routed",
        # That plugin is privileged, and so could change the machine's kernel settings.
        "kubernetes_rdma_plugin": False,
        "kubernetes_kubeadm_config": {
            "etcd": {"local": {"imageTag": pod_images.ETCD_TAG}},
            "controllerManager": patient,
            "scheduler": patient,
        },
        # Otherwise kube-proxy would resize the machine's table of connections.
        "kubernetes_proxy_config": {"conntrack": {"maxPerCore": 0}},
        "kubernetes_kubelet_config": {
            # The disk is the machine's.
            "evictionHard": {"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"},
            "imageGCHighThresholdPercent": 100,
            "resolvConf": "/run/railyard-lab/resolv.conf",
            # The kubelet sees the machine's processors, and not the profile's.
            "topologyManagerPolicy": "none",
        },
        "kubernetes_containerd_config": {"plugins": {"io.containerd.cri.v1.runtime": runtime}},
    }


def _pack_containerd(work: Path, target: Path, architecture: str) -> None:
    """In the form of containerd's own releases."""
    image.extract("unstable", unpacked := work / "containerd.tar", ["containerd"])
    with tarfile.open(unpacked) as source:
        for name in CONTAINERD_PROGRAMS:
            content = source.extractfile(f"./usr/bin/{name}")
            (work / name).write_bytes(content.read() if content else b"")
            (work / name).chmod(0o755)
    version = re.findall(r"\d+\.\d+\.\d+", system.run([str(work / "containerd"), "--version"]))[0]
    with tarfile.open(draft := work / "containerd.tar.gz", "w:gz", compresslevel=1) as archive:
        for name in CONTAINERD_PROGRAMS:
            archive.add(work / name, f"bin/{name}")
    (target / f"v{version}").mkdir(parents=True, exist_ok=True)
    draft.rename(target / f"v{version}/containerd-{version}-linux-{architecture}.tar.gz")
