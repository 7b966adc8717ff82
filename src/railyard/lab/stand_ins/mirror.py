"""The lab's mirror: stand-ins for Enroot, Pyxis, NVIDIA's container toolkit and the DCGM exporter."""

from __future__ import annotations

import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from railyard.lab import system
from railyard.lab.layout import Layout
from railyard.lab.stand_ins.apt import Package, new_signer, sha256, write_tree

SOURCES = Path(__file__).parent
ON_HOSTS = "/opt/railyard-mirror"
ENROOT, PYXIS = "4.1.2", "0.24.0"
HOOK = '#!/bin/sh\necho {name}=on >> "$ENROOT_ENVIRON"\n'
EXPORTER_UNIT = "[Service]\nExecStart=/usr/bin/dcgm-exporter\n[Install]\nWantedBy=multi-user.target\n"
NVIDIA_CTK = """#!/usr/bin/python3
import json, pathlib, sys
if sys.argv[1:] == ["system", "create-dev-char-symlinks", "--create-all"]:
    pathlib.Path("/dev/char").mkdir(exist_ok=True)
    for minor, name in {255: "nvidiactl", **{number: f"nvidia{number}" for number in range(8)}}.items():
        link = pathlib.Path(f"/dev/char/195:{minor}")
        link.is_symlink() or link.symlink_to(f"/dev/{name}")
    sys.exit()
if sys.argv[1:] != ["runtime", "configure", "--runtime=docker"]:
    sys.exit("This stand-in only configures Docker and links devices.")
path = pathlib.Path("/etc/docker/daemon.json")
settings = json.loads(path.read_text()) if path.exists() else {}
settings.setdefault("runtimes", {})["nvidia"] = {"args": [], "path": "nvidia-container-runtime"}
path.write_text(json.dumps(settings))
"""


def ensure_mirror(layout: Layout) -> None:
    if layout.mirror.exists():
        return
    draft = layout.directory / "mirror.new"
    shutil.rmtree(draft, ignore_errors=True)
    architecture = system.run(["dpkg", "--print-architecture"]).strip()
    for package in enroot_packages(architecture):
        package.build(draft / f"enroot/v{ENROOT}/{package.name}_{package.version}_{architecture}.deb")
    (draft / "pyxis").mkdir()
    with tarfile.open(draft / f"pyxis/v{PYXIS}.tar.gz", "w:gz") as archive:
        archive.add(SOURCES / "pyxis", f"pyxis-{PYXIS}")
    exporter = {
        "/usr/bin/dcgm-exporter": (SOURCES / "dcgm_exporter.py").read_text(),
        "/usr/lib/systemd/system/nvidia-dcgm-exporter.service": EXPORTER_UNIT,
    }
    packages = [*toolkit_packages(), Package("datacenter-gpu-manager-exporter", "0-1", files=exporter)]
    with new_signer(f"{layout.prefix}.") as signer:
        signer.publish_flat(draft / f"toolkit/stable/deb/{architecture}", packages)
        write_tree(draft, {"toolkit/gpgkey": signer.armoured_key})
    system.run(["chmod", "-R", "a+rX", str(draft)])
    draft.rename(layout.mirror)


def remove_unfinished_keys(layout: Layout) -> None:
    """Removes the GPG directories that an interrupted build left. That also ends their gpg agents."""
    for home in Path(tempfile.gettempdir()).glob(f"{layout.prefix}.*"):
        shutil.rmtree(home, ignore_errors=True)


def toolkit_packages() -> list[Package]:
    tools = Package("libnvidia-container-tools", "0-1", files={"/usr/bin/nvidia-container-cli": "#!/bin/sh\nexit 1\n"})
    programs = {"/usr/bin/nvidia-ctk": NVIDIA_CTK, "/usr/bin/nvidia-container-runtime": '#!/bin/sh\nexec runc "$@"\n'}
    toolkit = Package("nvidia-container-toolkit", "0-1", tools.name, programs)
    return [tools, toolkit]


def enroot_packages(architecture: str) -> list[Package]:
    files = {
        "/usr/bin/enroot": (SOURCES / "enroot.py").read_text(),
        "/etc/enroot/hooks.d/.keep": "",
        "/usr/share/enroot/hooks.d/50-slurm-pmi.sh": HOOK.format(name="STAND_IN_PMI_HOOK"),
        "/usr/share/enroot/hooks.d/50-slurm-pytorch.sh": HOOK.format(name="STAND_IN_PYTORCH_HOOK"),
    }
    version = f"{ENROOT}-1"
    return [
        Package("enroot", version, "squashfs-tools", files, architecture=architecture),
        Package("enroot+caps", version, f"enroot (= {version})", architecture=architecture),
    ]


def variables(layout: Layout) -> dict[str, Any]:
    """Returns the inventory variables that point Railyard at the mirror."""
    return {
        "enroot_url": f"file:{ON_HOSTS}/enroot",
        "enroot_sha256": {path.name: sha256(path) for path in sorted(layout.mirror.glob("enroot/*/*.deb"))},
        "pyxis_url": f"file:{ON_HOSTS}/pyxis",
        "pyxis_sha256": sha256(layout.mirror / f"pyxis/v{PYXIS}.tar.gz"),
        "container_toolkit_url": f"file:{ON_HOSTS}/toolkit",
        "container_toolkit_key_sha256": sha256(layout.mirror / "toolkit/gpgkey"),
    }
