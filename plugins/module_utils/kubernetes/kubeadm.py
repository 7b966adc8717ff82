"""Runs kubeadm on a host: to create the cluster, to join it, and to upgrade a control plane."""

from __future__ import annotations

import base64
import json
import re
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from . import places, survey
from .api import Object

SECONDS = 1200
SOCKET = "unix:///run/containerd/containerd.sock"
# Every client must see the restored revision as newer than any that it has seen, or it would keep its old picture.
REVISION_BUMP = 1_000_000_000
# kubeadm refuses the name of a node that is Ready, as one stays for about a minute after its kubelet has gone.
# Deleting the node would be quicker, but would lose its cordon, and could hit another machine that is alive.
NAME_IS_TAKEN = 'and status "Ready" already exists'
NAME_SECONDS, NAME_PAUSE_SECONDS = 180, 15
TOKEN = re.compile(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b")


class Kubeadm:
    def __init__(self, version: str) -> None:
        self._version, self._program = version, str(places.PROGRAMS / f"v{version}/kubeadm")

    def init(self, documents: Sequence[Object], keys: Mapping[str, str]) -> None:
        """Creates the control plane. It keeps the data that etcd has here, and otherwise loads a staged snapshot."""
        self._begin(keys)
        with tempfile.TemporaryDirectory(dir="/run") as directory:
            config = _write(Path(directory, "init.yaml"), documents)
            options = [f"--config={config}", "--ignore-preflight-errors=DirAvailable--var-lib-etcd"]
            if places.SNAPSHOT.exists() and not survey.has_etcd_data():
                self._run("init", "phase", "preflight", *options)  # It fetches etcd's image.
                images = self._run("config", "images", "list", f"--config={config}").split()
                name, address = (
                    documents[0]["nodeRegistration"]["name"],
                    documents[0]["localAPIEndpoint"]["advertiseAddress"],
                )
                _load_snapshot(next(image for image in images if "etcd:" in image), name, address)
            self._run("init", *options, "--skip-token-print")
        places.SNAPSHOT.unlink(missing_ok=True)
        self._finish()

    def join(self, document: Object, keys: Mapping[str, str], token: str) -> None:
        """`keys` has the authority's certificate, and for a control-plane host all the cluster's keys."""
        deadline = time.monotonic() + NAME_SECONDS
        while True:
            try:
                return self._join_once(document, keys, token)
            except Refusal as error:
                if NAME_IS_TAKEN not in str(error) or time.monotonic() > deadline:
                    raise
            time.sleep(NAME_PAUSE_SECONDS)

    def _join_once(self, document: Object, keys: Mapping[str, str], token: str) -> None:
        self._begin({name: text for name, text in keys.items() if "controlPlane" in document})
        if "controlPlane" in document and (places.ETCD_DATA / "member").exists():
            (places.ETCD_DATA / "member").rename(places.ETCD_DATA / f"replaced-{time.time():.0f}")
        authority = base64.b64encode(keys["ca.crt"].encode()).decode()
        cluster = {"server": f"https://{places.PROXY}", "certificate-authority-data": authority}
        with tempfile.TemporaryDirectory(dir="/run") as directory:
            known = {"apiVersion": "v1", "kind": "Config", "clusters": [{"name": "", "cluster": cluster}]}
            source = _write(Path(directory, "cluster.yaml"), [known])
            discovery = {"file": {"kubeConfigPath": str(source)}, "tlsBootstrapToken": token}
            config = _write(Path(directory, "join.yaml"), [document | {"discovery": discovery}])
            self._run("join", f"--config={config}", "--ignore-preflight-errors=DirAvailable--var-lib-etcd")
        self._finish()

    def upgrade_control_plane(self, is_first: bool) -> None:
        write_atomically(places.UPGRADING, str(survey.api_version()).encode(), 0o644)
        self._run("upgrade", *(["apply", "--yes", f"v{self._version}"] if is_first else ["node"]))
        places.configured_mark(self._version).touch()
        places.UPGRADING.unlink()

    def reset(self) -> None:
        """Stops every pod here, and removes the host's credentials. etcd's data stays."""
        self._run("reset", "--force", f"--cri-socket={SOCKET}", "--skip-phases=remove-etcd-member")

    def _begin(self, keys: Mapping[str, str]) -> None:
        was_tried = places.JOINING.exists() or any(places.KUBEADM_HOME.glob("manifests/*.yaml"))
        write_atomically(places.JOINING, b"", 0o644)
        if was_tried or places.PKI.exists():
            self.reset()
        for name, text in keys.items():
            write_atomically(places.PKI / name, text.encode())

    def _finish(self) -> None:
        places.configured_mark(self._version).touch()
        places.JOINING.unlink()

    def _run(self, *words: str) -> str:
        outcome = programs.run([self._program, *words], SECONDS)
        if outcome.status:
            complaint = TOKEN.sub("TOKEN", outcome.complaint)
            raise Refusal(f"`kubeadm {words[0]}` failed: {complaint}\nSee `journalctl -u kubelet -u containerd` there.")
        return outcome.stdout


def _write(path: Path, documents: Sequence[Object]) -> Path:
    write_atomically(path, "".join(f"---\n{json.dumps(each, indent=1)}\n" for each in documents).encode())
    return path


def _load_snapshot(image: str, name: str, address: str) -> None:
    """With the etcdutl of etcd's own image, so that the two are of one version."""
    draft, peer = places.ETCD_DATA / "restoring", f"https://{address}:{places.ETCD_PEER_PORT}"
    shutil.rmtree(draft, ignore_errors=True)
    root, images = places.STATE / "etcd-image", ["ctr", "--namespace=k8s.io", "images"]
    root.mkdir(exist_ok=True)
    programs.run([*images, "unmount", "--rm", str(root)])
    programs.output_of([*images, "mount", image, str(root)])
    try:
        member = [f"--name={name}", f"--initial-cluster={name}={peer}", f"--initial-advertise-peer-urls={peer}"]
        restore = [str(root / "usr/local/bin/etcdutl"), "snapshot", "restore", str(places.SNAPSHOT), *member]
        revision = [f"--bump-revision={REVISION_BUMP}", "--mark-compacted"]
        programs.output_of([*restore, f"--data-dir={draft}", *revision], SECONDS)
    finally:
        programs.run([*images, "unmount", "--rm", str(root)])
    shutil.rmtree(places.ETCD_DATA / "member", ignore_errors=True)  # It has no database.
    (draft / "member").rename(places.ETCD_DATA / "member")
    draft.rmdir()
