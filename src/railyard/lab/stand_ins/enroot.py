#!/usr/bin/python3
"""The lab's stand-in for Enroot. It reads Enroot's settings, imports from a registry and runs Slurm's tasks."""

from __future__ import annotations

import base64
import ctypes
import io
import json
import netrc
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

ETC = Path("/etc/enroot")
NEW_USER_AND_MOUNT_NAMESPACES = 0x10020000
BIND, RECURSIVE = 0x1000, 0x4000
SYSTEM_MOUNTS = ("/dev", "/proc", "/sys", "/tmp", "/etc/hosts", "/etc/passwd")


def read_settings() -> dict[str, str]:
    """Reads enroot.conf as Enroot does.

    The environment wins, then a key's first line, and a shell evaluates each value.
    """
    settings = {"ENROOT_CONFIG_PATH": os.path.expanduser("~/.config/enroot"), "ENROOT_ALLOW_HTTP": "n"}
    subprocess.run(["bash", "-n", ETC / "enroot.conf"], check=True)
    for key, value in reversed(re.findall(r"^(ENROOT_\w+)[ =](.*)", (ETC / "enroot.conf").read_text(), re.MULTILINE)):
        settings[key] = subprocess.check_output(["bash", "-c", f"echo {value}"], text=True).strip()
    settings |= os.environ
    paths = [settings[f"ENROOT_{kind}_PATH"] for kind in ("RUNTIME", "CACHE", "DATA")]
    subprocess.run(["mkdir", "-p", *paths], check=True, umask=0o077)
    return settings


def import_image(settings: dict[str, str], output: str, uri: str) -> None:
    parts = re.fullmatch(r"docker://([\w.:-]+)#([\w./-]+):([\w.-]+)", uri)
    if not parts or os.path.exists(output):
        raise ValueError("it needs docker://REGISTRY#IMAGE:TAG, and an output file that does not exist")
    registry, name, tag = parts.groups()
    scheme = "https" if re.fullmatch(r"no?|No?|NO|[fF](alse)?|FALSE", settings["ENROOT_ALLOW_HTTP"]) else "http"
    headers = {"Accept": "application/vnd.docker.distribution.manifest.v2+json"}
    credentials = Path(settings["ENROOT_CONFIG_PATH"], ".credentials")
    if credentials.exists() and (known := netrc.netrc(credentials).authenticators(registry.partition(":")[0])):
        headers["Authorization"] = "Basic " + base64.b64encode(f"{known[0]}:{known[2]}".encode()).decode()

    def get(path: str) -> bytes:
        return bytes(
            urllib.request.urlopen(
                urllib.request.Request(f"{scheme}://{registry}/v2/{name}/{path}", None, headers)
            ).read()
        )

    with tempfile.TemporaryDirectory(dir=settings["ENROOT_TEMP_PATH"]) as root:
        os.chmod(root, 0o755)
        for layer in json.loads(get(f"manifests/{tag}"))["layers"]:
            with tarfile.open(fileobj=io.BytesIO(get(f"blobs/{layer['digest']}"))) as archive:
                archive.extractall(root, filter="tar")
        subprocess.run(["mksquashfs", root, output, "-all-root", "-quiet", "-no-progress"], check=True)


def site_mounts() -> list[list[str]]:
    mounts = []
    for line in (line for path in sorted(ETC.glob("mounts.d/*.fstab")) for line in path.read_text().splitlines()):
        if line and not line.startswith("#"):
            source, target, _, options, *_ = line.split()
            if not (os.path.exists(target) or "x-create=" in options):
                raise ValueError(f"{target} has no mount point")
            if os.path.exists(source) or "nofail" not in options.split(","):
                mounts.append([source, target])
    return mounts


def run_task(settings: dict[str, str], image: str, mounts: str, workdir: str, command: list[str]) -> None:
    """Runs the command inside the image. It leaves the unpacked files behind, as a killed Pyxis would."""
    if not image.startswith(("/", ".")):
        raise ValueError(f"{image} is taken for a registry's image. Begin a file's path with / or ./")
    task = ".".join(os.environ[f"SLURM_{name}"] for name in ("JOB_ID", "STEP_ID", "LOCALID"))
    root = Path(settings["ENROOT_DATA_PATH"], f"pyxis_{task}")
    subprocess.run(["unsquashfs", "-quiet", "-no-progress", "-force", "-dest", root, image], check=True)
    environ = root / ".environ"
    environ.write_text("".join(path.read_text() for path in sorted(ETC.glob("environ.d/*.env"))))
    for hook in sorted(ETC.glob("hooks.d/*.sh")):
        subprocess.run([hook], env={"ENROOT_ENVIRON": str(environ)}, check=True)
    os.environ.update(line.split("=", 1) for line in environ.read_text().splitlines())  # type: ignore[misc]
    binds = [
        *([path, path] for path in SYSTEM_MOUNTS),
        *site_mounts(),
        *(m.split(":")[:2] for m in mounts.split(",") if m),
    ]
    libc, uid, gid = ctypes.CDLL(None, use_errno=True), os.getuid(), os.getgid()
    if libc.unshare(NEW_USER_AND_MOUNT_NAMESPACES):
        raise OSError(ctypes.get_errno(), "user namespaces are not allowed")
    for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
        Path("/proc/self", name).write_text(text)
    for source, target in binds:
        point = root / target.lstrip("/")
        (point if os.path.isdir(source) else point.parent).mkdir(parents=True, exist_ok=True)
        if not point.exists():
            point.touch()
        if libc.mount(source.encode(), bytes(point), None, BIND | RECURSIVE, None):
            raise OSError(ctypes.get_errno(), f"{source} cannot be mounted")
    os.chroot(root)
    os.chdir(workdir)
    os.execv(shutil.which(command[0]) or command[0], command)


def main(arguments: list[str]) -> str | None:
    try:
        settings = read_settings()
        match arguments:
            case ["version"]:
                print("stand-in")
            case ["import", "-o" | "--output", output, "--", uri] | ["import", "-o" | "--output", output, uri]:
                import_image(settings, output, uri)
            case ["run-task", image, mounts, workdir, *command]:
                run_task(settings, image, mounts, workdir, command)
            case _:
                return "This stand-in for Enroot knows `version` and `import -o FILE URI`."
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        return f"[ERROR] stand-in for Enroot: {error}"
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
