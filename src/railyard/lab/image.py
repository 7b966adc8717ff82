"""The image that lab hosts start from: a bare server with systemd and sshd."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

from railyard.lab import system
from railyard.lab.layout import Layout

DEFAULT_IMAGE = "debian-13"
DEBIAN_SUITES = {"debian-12": "bookworm", "debian-13": "trixie"}
SERVER_PACKAGES = (
    *("systemd", "systemd-sysv", "libpam-systemd", "dbus"),
    *("openssh-server", "python3", "sudo", "iproute2", "ca-certificates"),
)
# Hosts must not share an identity, and container images tend to forbid starting services.
REMOVE_IDENTITY = "rm -f /etc/ssh/ssh_host_* /var/lib/dbus/machine-id /usr/sbin/policy-rc.d; : >/etc/machine-id"


def ensure_image(layout: Layout, source: str) -> str:
    """Returns the image's tag, building it first if need be."""
    recipe = hashlib.sha256(repr((source, SERVER_PACKAGES, REMOVE_IDENTITY)).encode()).hexdigest()[:12]
    tag = f"localhost/{layout.prefix}:{recipe}"
    if not system.podman_has("image", tag):
        print(f"Building the host image from {source}", flush=True)
        if source in DEBIAN_SUITES:
            _build(layout, DEBIAN_SUITES[source], tag)
        else:
            _extend(layout, source, tag)
    return tag


def remove_unfinished_build(layout: Layout) -> None:
    build = layout.directory / "build"
    system.kill_processes_with_argument(str(build / "rootfs.tar"))
    if build.exists():
        system.run(system.as_root("rm", "-rf", "--one-file-system", str(build)))


def remove_images(layout: Layout) -> None:
    if images := set(system.podman("images", "--quiet", "--filter", f"label={layout.label}").split()):
        system.podman("rmi", "--force", "--no-prune", *images)


def bootstrap(suite: str, target: Path, packages: Sequence[str], hooks: Sequence[str]) -> None:
    """Builds a Debian system with mmdebstrap.

    `target` is a tarball or a directory, and each hook is a shell line that gets the new system's root as $1.
    """
    options = ["--variant=apt", f"--include={','.join([*SERVER_PACKAGES, *packages])}"]
    _mmdebstrap(suite, target, [*options, *(f"--customize-hook={hook}" for hook in hooks)])


def extract(suite: str, tarball: Path, packages: Sequence[str]) -> None:
    """Packs the files of some packages, and of those that they need, without installing them."""
    draft = tarball.with_suffix(".part.tar")
    draft.unlink(missing_ok=True)
    _mmdebstrap(suite, draft, ["--variant=extract", "--skip=setup/mknod", f"--include={','.join(packages)}"])
    draft.rename(tarball)


def _mmdebstrap(suite: str, target: Path, options: list[str]) -> None:
    # In namespaces of its own, a killed build leaves no mount and no child behind.
    isolated = system.as_root("unshare", "--mount", "--pid", "--fork", "--mount-proc", "env", f"TMPDIR={target.parent}")
    # A machine that is set to accept a mirror's expired indexes passes that on to its lab.
    if "'false'" in system.run(["apt-config", "shell", "check", "Acquire::Check-Valid-Until/b"]):
        options.append('--aptopt=Acquire::Check-Valid-Until "false"')
    system.run([*isolated, system.find_program("mmdebstrap"), *options, suite, str(target)])


def _build(layout: Layout, suite: str, tag: str) -> None:
    remove_unfinished_build(layout)
    tarball = layout.directory / "build/rootfs.tar"
    tarball.parent.mkdir()
    bootstrap(suite, tarball, [], [f'chroot "$1" sh -c "{REMOVE_IDENTITY}"'])
    system.podman("import", "--change", f"LABEL {layout.label}", str(tarball), tag)
    remove_unfinished_build(layout)


def _extend(layout: Layout, source: str, tag: str) -> None:
    """Builds the host image from a container image, by installing the server's packages in it."""
    builder = layout.container("builder")
    names = " ".join(SERVER_PACKAGES)
    install = f"dpkg -s {names} >/dev/null || {{ apt-get update; apt-get install -y --no-install-recommends {names}; }}"
    system.podman(
        *("run", "--replace", "--name", builder, "--label", layout.label, "--network", "host"),
        *system.container_limits(),
        *("--env", "DEBIAN_FRONTEND=noninteractive", "--entrypoint", "/bin/sh", "--", source),
        *("-ec", f"{install}; apt-get clean; {REMOVE_IDENTITY}"),
    )
    system.podman("commit", builder, tag)
    system.podman("rm", builder)
