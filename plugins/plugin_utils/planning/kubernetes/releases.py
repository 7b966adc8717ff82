"""Which versions of Kubernetes and containerd fit together, and where their programs come from."""

from __future__ import annotations

from collections.abc import Mapping

from ....module_utils.errors import Refusal, some_of
from ....module_utils.kubernetes import places
from .. import apt_sources
from ..context import HostContext
from ..entries import Command, Download

Version = tuple[int, ...]
# For each minor of Kubernetes, the oldest containerd 2.1 or later that containerd's RELEASES.md recommends.
OLDEST_CONTAINERD: dict[int, Version] = {33: (2, 1, 0), 34: (2, 1, 3), 35: (2, 1, 5), 36: (2, 2, 0)}
OLDEST_MAINTAINED_MINOR = 35
# How many minors a kubelet may be behind the API server.
KUBELET_SKEW = 3
HELM = "4.2.0"
# As the projects publish them with their releases.
CHECKSUMS = {
    "containerd-2.3.4-linux-amd64.tar.gz": "9d68969855fbf676cdb8ed758e420fb048d61f984f61de3e53eddfebe484d168",
    "containerd-2.3.4-linux-arm64.tar.gz": "a985fbb7e18fc0362d31a055338f5d7b0e087a3e27f14c70d1c5965399a29f95",
    "helm-v4.2.0-linux-amd64.tar.gz": "97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096",
    "helm-v4.2.0-linux-arm64.tar.gz": "1f8de130dfbd04de64978e7b852a7a547be1404956a366608276d2520b678670",
}
PROGRAMS = ("kubeadm", "kubelet", "kubectl")
# The directory gets its name only when it is complete.
UNPACK = 'mkdir -p "$1.part" && tar -xzf "$0" --no-same-owner --strip-components=1 -C "$1.part" && mv "$1.part" "$1"'


def parse(version: str) -> Version:
    return tuple(map(int, version.split(".")))


def check_runtime(kubernetes: str, containerd: str) -> None:
    major, minor, _ = parse(kubernetes)
    if major != 1 or minor < min(OLDEST_CONTAINERD):
        raise Refusal(f"Railyard cannot build Kubernetes {kubernetes}. Choose 1.{min(OLDEST_CONTAINERD)} or later.")
    oldest = OLDEST_CONTAINERD[min(minor, max(OLDEST_CONTAINERD))]
    if parse(containerd) < oldest:
        fix = f"Set kubernetes_containerd_version to {'.'.join(map(str, oldest))} or later."
        raise Refusal(f"containerd {containerd} is too old for Kubernetes {kubernetes}. {fix}")


def check_upgrade(running: str, wanted: str, members: Mapping[str, str]) -> None:
    """`members` has the version of each host."""
    old, new = parse(running), parse(wanted)
    if new < (newest := max([old, *map(parse, members.values())])):
        present = ".".join(map(str, newest))
        raise Refusal(f"Kubernetes cannot go back from {present} to {wanted}. Set kubernetes_version to {present}.")
    if new[1] > old[1] + 1:
        fix = f"Set kubernetes_version to a 1.{old[1] + 1}, and run the playbook upgrade."
        raise Refusal(f"Kubernetes moves one minor at a time, so it cannot go from {running} to {wanted}. {fix}")
    if behind := sorted(name for name, version in members.items() if parse(version)[1] < new[1] - KUBELET_SKEW):
        fix = f"Set kubernetes_version to {running}, and run the playbook upgrade for them first."
        raise Refusal(f"{some_of(behind)} would be more than {KUBELET_SKEW} minors behind Kubernetes {wanted}. {fix}")


def kubernetes(context: HostContext, version: str) -> tuple[list[Download], list[Command]]:
    folder = f"v{version}/bin/linux/{apt_sources.debian_architecture(context.host)}"
    paths = [f"{places.PROGRAMS}/v{version}/{name}" for name in PROGRAMS]
    downloads = [
        _download(context, "kubernetes_url", f"{folder}/{name}", f"{folder}/{name}", path)
        for name, path in zip(PROGRAMS, paths, strict=True)
    ]
    return downloads, [Command(run=["chmod", "755", path], unless=["test", "-x", path]) for path in paths]


def containerd(context: HostContext) -> tuple[str, Download, Command]:
    """Returns the directory of its programs too."""
    version = context.host.settings["kubernetes_containerd_version"]
    name = f"containerd-{version}-linux-{apt_sources.debian_architecture(context.host)}.tar.gz"
    return _archive(context, "kubernetes_containerd_url", f"v{version}/{name}", f"containerd-{version}")


def helm(context: HostContext) -> tuple[str, Download, Command]:
    name = f"helm-v{HELM}-linux-{apt_sources.debian_architecture(context.host)}.tar.gz"
    return _archive(context, "kubernetes_helm_url", name, f"helm-{HELM}")


def _archive(context: HostContext, mirror: str, source: str, folder: str) -> tuple[str, Download, Command]:
    name, directory = source.rpartition("/")[2], f"{places.PROGRAMS}/{folder}"
    download = _download(context, mirror, source, name, f"{places.PROGRAMS}/{name}")
    unpack = Command(run=["sh", "-c", UNPACK, download["path"], directory], unless=["test", "-d", directory])
    return directory, download, unpack


def _download(context: HostContext, mirror: str, source: str, name: str, path: str) -> Download:
    settings = context.host.settings
    url, sha256 = (
        f"{settings[mirror].rstrip('/')}/{source}",
        settings["kubernetes_sha256"].get(name, CHECKSUMS.get(name)),
    )
    context.fetches[url] = mirror
    context.warn_unless_checked(name, sha256, "kubernetes_sha256")
    return Download(url=url, path=path, sha256=sha256)
