"""The images that the lab's Kubernetes runs, under the names of the real ones, as one archive of `docker save`."""

from __future__ import annotations

import hashlib
import io
import json
import re
import tarfile
from collections.abc import Mapping
from pathlib import Path

from railyard.lab import system
from railyard.module_utils.kubernetes.places import PAUSE_IMAGE

BASE_PACKAGES = (
    "base-files",
    "busybox-static",
    "catatonit",
    "etcd-server",
    "etcd-client",
    "nftables",
    "python3-grpcio",
)
# kubeadm chooses etcd's flags by this tag, so it has to name Debian 13's version.
ETCD_TAG = "3.5.16-0"
GPU_PLUGIN = "nvcr.io/nvidia/k8s-device-plugin:v0.20.0"
PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"
# kubeadm tests a cluster with `pause -v`, which ends at once.
PAUSE = b'#!/bin/sh\n[ "$1" = -v ] || exec /catatonit -P\n'
# conda-forge's CoreDNS is older than some lines of kubeadm's Corefile, and the lab has no server to forward to.
COREDNS = b"""#!/usr/bin/python3
import os, re
text = re.sub(r"(?m)^ *(disable .*|reload|loop|forward [^}]*})\\n", "", open("/etc/coredns/Corefile").read())
os.write(corefile := os.memfd_create("Corefile", 0), text.encode())
os.execv("/usr/local/bin/coredns", ["coredns", "-conf", f"/proc/self/fd/{corefile}"])
"""
# A file's content, or the target of a link.
Files = Mapping[str, bytes | str]


def write(target: Path, base: Path, programs: Path, architecture: str) -> None:
    kubeadm = str(programs / "kubeadm")
    version = system.run([kubeadm, "version", "-o", "short"]).strip()
    names = system.run([kubeadm, "config", "images", "list", f"--kubernetes-version={version}"]).split()
    with tarfile.open(base) as source:
        busybox, catatonit = (_content(source, name) for name in ("busybox", "catatonit"))
    (programs / "busybox").write_bytes(busybox)
    (programs / "busybox").chmod(0o755)
    applets = {f"bin/{name}": "busybox" for name in system.run([str(programs / "busybox"), "--list"]).split()}
    plugin = (Path(__file__).parent / "stand_ins/gpu_plugin.py").read_bytes()
    with tarfile.open(target, "w") as archive:
        images, debian = _Images(archive, architecture), base.read_bytes()
        for name in names:
            program = re.findall(r"([\w-]+):", name)[-1]
            if program == "pause":
                layer = _layer({"bin/sh": busybox, "catatonit": catatonit, "pause": PAUSE})
                images.add({name, PAUSE_IMAGE}, [layer], ["/pause"])
            elif program == "etcd":
                etcd = _layer({"usr/local/bin/etcdutl": "../../bin/etcdutl"})
                images.add({f"{name.rpartition(':')[0]}:{ETCD_TAG}"}, [debian, etcd])
            else:
                files = {f"usr/local/bin/{program}": (programs / program).read_bytes()}
                is_dns = program == "coredns"
                images.add(
                    {name},
                    [debian, _layer(files | ({"coredns": COREDNS} if is_dns else {}))],
                    ["/coredns"] if is_dns else None,
                )
        images.add({GPU_PLUGIN}, [debian, _layer({"usr/local/bin/nvidia-device-plugin": plugin})])
        images.add({"localhost/busybox:latest"}, [_layer({**applets, "bin/busybox": busybox, "tmp/.keep": b""})])
        images.finish()


class _Images:
    def __init__(self, archive: tarfile.TarFile, architecture: str) -> None:
        self._archive, self._architecture = archive, architecture
        self._manifest: list[dict[str, object]] = []

    def add(self, names: set[str], layers: list[bytes], entry_point: list[str] | None = None) -> None:
        digests = [self._store(layer) for layer in layers]
        config = {
            "architecture": self._architecture,
            "os": "linux",
            "config": {"Env": [PATH], "Entrypoint": entry_point, "Cmd": None if entry_point else ["sh"]},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}" for digest in digests]},
        }
        self._manifest.append(
            {"Config": self._store(json.dumps(config).encode()), "RepoTags": sorted(names), "Layers": digests}
        )

    def finish(self) -> None:
        _add_file(self._archive, "manifest.json", json.dumps(self._manifest).encode())

    def _store(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if digest not in self._archive.getnames():
            _add_file(self._archive, digest, data)
        return digest


def _layer(files: Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layer:
        for name, content in files.items():
            _add_file(layer, name, content)
    return buffer.getvalue()


def _add_file(archive: tarfile.TarFile, name: str, content: bytes | str) -> None:
    entry = tarfile.TarInfo(name)
    entry.mode = 0o755
    if isinstance(content, str):
        entry.type, entry.linkname = tarfile.SYMTYPE, content
        archive.addfile(entry)
    else:
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))


def _content(archive: tarfile.TarFile, program: str) -> bytes:
    file = archive.extractfile(f"./usr/bin/{program}")
    return file.read() if file else b""
