"""Creates the container of one lab host."""

from __future__ import annotations

import io
import json
import tarfile
import time
from pathlib import Path
from typing import Any

import yaml

from railyard.lab import network, system
from railyard.lab.host.gpu_tools import TOOLS
from railyard.lab.host.hardware import NVIDIA_CONTROL_MINOR, NVIDIA_MAJOR
from railyard.lab.layout import PROXY_PORT, SUDO_USER, Layout, gateway
from railyard.lab.stand_ins import mirror

PACKAGE = Path(__file__).parent
HARDWARE_UNIT, PODS_UNIT = "railyard-lab-hardware.service", "railyard-lab-pods.service"
# Each of these would act on the kernel or the disks that the host shares with the machine.
MASKED_UNITS = ("systemd-sysctl.service", "systemd-binfmt.service", "systemd-modules-load.service", "fstrim.timer")


def load_profile() -> dict[str, Any]:
    return dict(yaml.safe_load((PACKAGE / "profiles/h100.yml").read_text()))


def ensure_key(path: Path) -> str:
    """Returns the public half of the SSH key at `path`, and first creates the key if it is missing."""
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        system.run([system.find_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", str(path)])
    return system.run([system.find_program("ssh-keygen"), "-y", "-f", str(path)]).strip()


def host_key(layout: Layout, host: str) -> Path:
    return layout.directory / "host-keys" / host


def create_host(layout: Layout, host: str, image: str, subnet: str) -> None:
    profile = load_profile() if host.startswith("gpu") else None
    minors = [*range(profile["gpus"]["count"]), NVIDIA_CONTROL_MINOR] if profile else []
    fuse = ["--device=/dev/fuse"] if Path("/dev/fuse").exists() else []
    # The container gets its real name last, so one that an interruption left unfinished is never used.
    unfinished = layout.container(f"{host}.new")
    system.podman(
        *("create", "--replace", "--name", unfinished, "--hostname", host, "--label", layout.label),
        *("--network", f"ns:{network.namespace_path(layout, host)}", "--no-hosts", "--dns", "none"),
        *("--volume", f"{layout.home_volume}:/home", "--volume", f"{layout.mirror}:{mirror.ON_HOSTS}:ro"),
        *("--volume", f"{layout.fabric}:/opt/railyard-fabric:ro", "--volume", "/var/lib/lab-volume"),
        *fuse,
        "--restart=unless-stopped",  # So that a host can reboot.
        *("--systemd=always", "--cgroupns=private", "--pids-limit=-1", "--http-proxy=false"),
        "--cap-add=SYS_ADMIN,NET_ADMIN,NET_RAW,MKNOD,SYS_NICE,SYS_PTRACE,SYS_CHROOT,AUDIT_WRITE,AUDIT_CONTROL",
        *("--security-opt", "seccomp=unconfined", "--security-opt", "apparmor=unconfined"),
        *system.container_limits(),
        # One rule a device: under a wildcard rule, Slurm's denials do nothing on cgroup v1.
        *(f"--device-cgroup-rule=c {NVIDIA_MAJOR}:{minor} rwm" for minor in minors),
        *("--entrypoint", "/opt/railyard-lab/init.sh", image),
    )
    system.podman("cp", "-", f"{unfinished}:/", stdin=_first_boot_files(layout, host, subnet, profile))
    system.podman("rename", unfinished, layout.container(host))


def _first_boot_files(layout: Layout, host: str, subnet: str, profile: dict[str, Any] | None) -> bytes:
    """Returns a tar archive of the files that a host needs before its first boot."""
    public_key = ensure_key(layout.ssh_key) + "\n"
    ensure_key(host_key(layout, host))
    files = {
        "etc/hostname": (0o644, f"{host}\n"),
        # As Debian's installer and cloud-init leave it.
        "etc/hosts": (0o644, f"127.0.0.1 localhost\n127.0.1.1 {host}\n::1 localhost ip6-localhost\n"),
        "etc/apt/apt.conf.d/10lab-proxy": (0o644, f'Acquire::http::Proxy "http://{gateway(subnet)}:{PROXY_PORT}";\n'),
        # The proxy carries no TLS, and there is no other way out.
        "etc/apt/apt.conf.d/11lab-tls": (0o644, 'Acquire::https::Proxy "DIRECT";\n'),
        "etc/dpkg/dpkg.cfg.d/lab": (0o644, "force-unsafe-io\n"),
        "etc/ssh/ssh_host_ed25519_key": (0o600, host_key(layout, host).read_text()),
        "etc/ssh/sshd_config.d/lab.conf": (
            0o644,
            "HostKey /etc/ssh/ssh_host_ed25519_key\nAuthorizedKeysFile .ssh/authorized_keys /etc/ssh/lab-%u.pub\n",
        ),
        "etc/ssh/lab-root.pub": (0o644, public_key),
        f"etc/ssh/lab-{SUDO_USER}.pub": (0o644, public_key),
        "etc/sysusers.d/lab.conf": (0o644, f"u {SUDO_USER} 1500 - /var/lib/{SUDO_USER} /bin/bash\n"),
        "etc/tmpfiles.d/lab.conf": (0o644, f"d /var/lib/{SUDO_USER} 0700 {SUDO_USER} {SUDO_USER}\n"),
        "etc/sudoers.d/lab": (0o440, f"Defaults !fqdn\n{SUDO_USER} ALL=(ALL) NOPASSWD: ALL\n"),
        # /dev/kmsg is a plain file here, so journald's own messages would overwrite its Xids.
        "etc/systemd/system/systemd-journald.service.d/lab.conf": (
            0o644,
            "[Service]\nEnvironment=SYSTEMD_LOG_TARGET=null\n",
        ),
        f"etc/systemd/system/{HARDWARE_UNIT}": (0o644, (PACKAGE / "host" / HARDWARE_UNIT).read_text()),
        f"etc/systemd/system/{PODS_UNIT}": (0o644, (PACKAGE / "host" / PODS_UNIT).read_text()),
        "opt/railyard-lab/pods.sh": (0o755, (PACKAGE / "host/pods.sh").read_text()),
        "opt/railyard-lab/init.sh": (0o755, (PACKAGE / "host/init.sh").read_text()),
        "opt/railyard-lab/hardware.py": (0o755, (PACKAGE / "host/hardware.py").read_text()),
        "opt/railyard-lab/faults.py": (0o755, (PACKAGE / "host/faults.py").read_text()),
        "opt/railyard-lab/remedies.py": (0o755, (PACKAGE / "host/remedies.py").read_text()),
    }
    if profile:
        files["opt/railyard-lab/gpu_tools.py"] = (0o755, (PACKAGE / "host/gpu_tools.py").read_text())
        files["opt/railyard-lab/profile.json"] = (0o644, json.dumps(profile))
        files["opt/railyard-lab/nvidia_smi.py"] = (0o755, (PACKAGE / "host/nvidia_smi.py").read_text())
        # The simulated parts of /sys are links into /opt/railyard-lab, so jobs' containers need it too.
        files["etc/enroot/mounts.d/10-lab.fstab"] = (
            0o644,
            "/opt/railyard-lab /opt/railyard-lab none x-create=dir,bind\n",
        )
        files["opt/railyard-lab/modprobe.py"] = (0o755, (PACKAGE / "host/modprobe.py").read_text())
    links = {f"etc/systemd/system/{unit}": "/dev/null" for unit in MASKED_UNITS}
    if profile:
        links["usr/local/sbin/modprobe"] = "/opt/railyard-lab/modprobe.py"
        links |= {f"usr/local/bin/{tool}": "/opt/railyard-lab/gpu_tools.py" for tool in TOOLS}
    links[f"etc/systemd/system/sysinit.target.wants/{HARDWARE_UNIT}"] = f"/etc/systemd/system/{HARDWARE_UNIT}"
    links[f"etc/systemd/system/containerd.service.wants/{PODS_UNIT}"] = f"/etc/systemd/system/{PODS_UNIT}"

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, (mode, text) in files.items():
            entry = tarfile.TarInfo(name)
            entry.mode, entry.size, entry.mtime = mode, len(text.encode()), int(time.time())
            archive.addfile(entry, io.BytesIO(text.encode()))
        for name, target in links.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
    return buffer.getvalue()
