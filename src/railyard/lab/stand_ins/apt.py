"""Builds packages, and signed apt repositories of them."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.utils import formatdate
from pathlib import Path

from railyard.lab import system


@dataclass
class Package:
    name: str
    version: str
    depends: str = ""
    # A file that begins with #! is made executable.
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    postinst: str = ""
    architecture: str = "all"

    def control(self) -> str:
        fields = {"Package": self.name, "Version": self.version, "Architecture": self.architecture}
        fields |= {"Depends": self.depends, "Maintainer": "Railyard's lab", "Description": "stand-in"}
        return "".join(f"{key}: {value}\n" for key, value in fields.items() if value)

    def build(self, path: Path) -> Path:
        scripts = {"DEBIAN/postinst": f"#!/bin/sh\nset -e\n{self.postinst}\n"} if self.postinst else {}
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as root:
            write_tree(Path(root), {"DEBIAN/control": self.control(), **scripts, **self.files})
            system.run(["dpkg-deb", "--root-owner-group", "-Zgzip", "--build", root, str(path)])
        return path


def write_tree(root: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        data = content if isinstance(content, bytes) else content.encode()
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(b"#!") else 0o644)
    for directory in [root, *filter(Path.is_dir, root.rglob("*"))]:
        directory.chmod(0o755)


class Signer:
    """A throwaway GPG key, and the repositories that it signs."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._gpg("--passphrase", "", "--quick-generate-key", "stand-in", "ed25519")
        self.armoured_key = self._gpg("--armor", "--export")
        self._gpg("--output", f"{home}/key", "--export")
        self.key = Path(home, "key").read_bytes()

    def publish_flat(self, root: Path, packages: list[Package], label: str = "stand-in") -> None:
        self._release(root, {"Packages": _index(root, packages)}, f"Label: {label}\n")

    def publish_suite(self, root: Path, suite: str, components: Mapping[str, list[Package]]) -> None:
        indexes = {f"{name}/binary-all/Packages": _index(root, packages) for name, packages in components.items()}
        heading = f"Suite: {suite}\nComponents: {' '.join(components)}\nArchitectures: all\n"
        self._release(root / "dists" / suite, indexes, heading)

    def _release(self, directory: Path, indexes: Mapping[str, bytes], heading: str) -> None:
        sums = "".join(f" {hashlib.sha256(data).hexdigest()} {len(data)} {name}\n" for name, data in indexes.items())
        release = f"{heading}Date: {formatdate(usegmt=True)}\nSHA256:\n{sums}"
        write_tree(directory, {**indexes, "InRelease": self._gpg("--clearsign", text=release)})

    def _gpg(self, *words: str, text: str = "") -> str:
        return system.run([system.find_program("gpg"), "--homedir", self._home, "--batch", *words], text.encode())


@contextmanager
def new_signer(prefix: str) -> Iterator[Signer]:
    # In the temporary directory, because the path of the agent's socket must be short.
    with tempfile.TemporaryDirectory(prefix=prefix) as home:
        try:
            yield Signer(home)
        finally:
            system.run(["gpgconf", "--homedir", home, "--kill", "all"])


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _index(root: Path, packages: list[Package]) -> bytes:
    stanzas = []
    for package in packages:
        name = f"pool/{package.name}_{package.version.replace(':', '.')}.deb"
        path = root / name if (root / name).exists() else package.build(root / name)
        stanzas.append(f"{package.control()}Filename: {name}\nSize: {path.stat().st_size}\nSHA256: {sha256(path)}\n")
    return "\n".join(stanzas).encode()
