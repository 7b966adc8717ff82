"""Builds signed apt repositories of stand-in packages, for those that cannot be reached from a test."""

import hashlib
import subprocess
import tempfile
from dataclasses import dataclass, field
from email.utils import formatdate
from pathlib import Path


@dataclass
class Package:
    name: str
    version: str
    depends: str = ""
    conflicts: str = ""
    # Path -> text or bytes. A file that begins with #! is made executable.
    files: dict = field(default_factory=dict)
    postinst: str = ""

    def control(self):
        fields = {"Package": self.name, "Version": self.version, "Architecture": "all"}
        fields |= {"Depends": self.depends, "Conflicts": self.conflicts, "Maintainer": "Railyard tests"}
        return "".join(f"{key}: {value}\n" for key, value in fields.items() if value) + "Description: stand-in\n"

    def build(self, path):
        scripts = {"DEBIAN/postinst": f"#!/bin/sh\nset -e\n{self.postinst}\n"} if self.postinst else {}
        with tempfile.TemporaryDirectory() as root:
            Path(root).chmod(0o755)
            write_tree(Path(root), {"DEBIAN/control": self.control(), **scripts, **self.files})
            path.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run(
                ["dpkg-deb", "--root-owner-group", "-Zgzip", "-b", root, path], check=True, capture_output=True
            )
        return path


def write_tree(root, files):
    for name, content in files.items():
        data = content if isinstance(content, bytes) else content.encode()
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(b"#!") else 0o644)


def unit(name, command, kind="simple"):
    remain = "RemainAfterExit=yes\n" * (kind == "oneshot")
    text = f"[Service]\nType={kind}\n{remain}ExecStart={command}\n[Install]\nWantedBy=multi-user.target\n"
    return {f"/usr/lib/systemd/system/{name}.service": text}


class Signer:
    def __init__(self, home):
        home.mkdir(mode=0o700)
        self.home = home
        self.gpg("--passphrase", "", "--quick-generate-key", "stand-in", "ed25519")
        self.key, self.armoured_key = self.gpg("--export"), self.gpg("--armor", "--export")

    def gpg(self, *words, text=b""):
        return subprocess.run(
            ["gpg", "--homedir", self.home, "--batch", *words], input=text, capture_output=True, check=True
        ).stdout

    def close(self):
        subprocess.run(["gpgconf", "--homedir", self.home, "--kill", "all"], check=True)

    def publish_flat(self, root, packages, label="stand-in"):
        self._release(root, {"Packages": _index(root, packages)}, f"Label: {label}\n")

    def publish_suite(self, root, suite, components):
        indexes = {f"{name}/binary-all/Packages": _index(root, packages) for name, packages in components.items()}
        heading = f"Suite: {suite}\nComponents: {' '.join(components)}\nArchitectures: all\n"
        self._release(root / "dists" / suite, indexes, heading)

    def _release(self, directory, indexes, heading):
        sums = "".join(f" {hashlib.sha256(data).hexdigest()} {len(data)} {name}\n" for name, data in indexes.items())
        release = f"{heading}Date: {formatdate(usegmt=True)}\nSHA256:\n{sums}"
        write_tree(directory, {**indexes, "InRelease": self.gpg("--clearsign", text=release.encode())})


def _index(root, packages):
    stanzas = []
    for package in packages:
        name = f"pool/{package.name}_{package.version.replace(':', '.')}.deb"
        data = ((root / name) if (root / name).exists() else package.build(root / name)).read_bytes()
        stanzas.append(
            f"{package.control()}Filename: {name}\nSize: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n"
        )
    return "\n".join(stanzas).encode()


class Mirror:
    """A directory that one lab host serves over HTTP to the others."""

    def __init__(self, cluster, server, clients):
        self.cluster, self.server = cluster, server
        self.root = cluster.scratch / "mirror"
        self.root.mkdir()
        self.url = f"http://{cluster.address(server)}:8080"
        # Its socket's path must be short.
        self._keys = tempfile.TemporaryDirectory()
        self.signer = Signer(Path(self._keys.name, "gpg"))
        cluster.root(server, "mkdir /srv/mirror; systemd-run python3 -m http.server -d /srv/mirror 8080")
        for host in clients:
            direct = f'Acquire::http::Proxy::{cluster.address(server)} "DIRECT";\n'
            cluster.write(host, "/etc/apt/apt.conf.d/20mirror", direct)

    def push(self):
        self.cluster.upload(self.server, self.root, "/srv/mirror")

    def sha256(self, path):
        return hashlib.sha256((self.root / path).read_bytes()).hexdigest()

    def close(self):
        self.signer.close()
        self._keys.cleanup()
