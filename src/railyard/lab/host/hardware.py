#!/usr/bin/python3
"""Runs inside a lab host, at boot and after each fault: makes its simulated hardware appear."""

from __future__ import annotations

import json
import os
import shutil
import socket
import stat
import subprocess
import uuid
from pathlib import Path
from typing import Any

HOME = Path("/opt/railyard-lab")
STATE = Path("/run/railyard-lab")
SMI = Path("/usr/local/bin/nvidia-smi")
SECURE_BOOT = "SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
NVIDIA_MAJOR = 195
NVIDIA_CONTROL_MINOR = 255


def write_files(directory: Path, **files: object) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (directory / name).write_text(f"{value}\n")


def link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def write_cpus(sysfs: Path, cpu: dict[str, Any]) -> None:
    per_socket = cpu["cores_per_socket"]
    cores = cpu["sockets"] * per_socket
    threads = range(cpu["threads_per_core"])
    write_files(sysfs / "devices/system/cpu", online=f"0-{cores * len(threads) - 1}")
    for number in range(cores * len(threads)):
        core = number % cores
        write_files(
            sysfs / f"devices/system/cpu/cpu{number}/topology",
            physical_package_id=core // per_socket,
            core_id=core % per_socket,
            thread_siblings_list=",".join(str(core + thread * cores) for thread in threads),
        )
    for node in range(cpu["sockets"]):
        starts = [node * per_socket + thread * cores for thread in threads]
        cpulist = ",".join(f"{start}-{start + per_socket - 1}" for start in starts)
        write_files(sysfs / f"devices/system/node/node{node}", cpulist=cpulist)


def write_pci(sysfs: Path, parent: Path, address: str, identity: tuple[str, str, str], numa_node: int) -> Path:
    path = parent / address
    pci_class, vendor, device = (f"0x{part}" for part in identity)
    write_files(path, **{"class": pci_class}, vendor=vendor, device=device, numa_node=numa_node)
    write_files(path, max_link_speed="32.0 GT/s PCIe", max_link_width=16)
    link(sysfs / "bus/pci/devices" / address, path)
    return path


def write_acs(bridge: Path, on: bool) -> None:
    """Writes a bridge's PCI configuration space, whose only extended capability is ACS."""
    capability = bytes([0x0D, 0, 1, 0, 0x1F, 0, 0x1D if on else 0, 0])
    (bridge / "config").write_bytes((bytes(256) + capability).ljust(4096, b"\0"))


def write_adapter(sysfs: Path, device: Path, number: int, rate: str, faults: set[str]) -> None:
    name = f"mlx5_{number}"
    path = device / "infiniband" / name
    guid = uuid.uuid5(uuid.NAMESPACE_DNS, socket.gethostname() + name).hex[:14] + "00"
    write_files(path, node_guid=":".join(guid[start : start + 4] for start in range(0, 16, 4)))
    write_files(device / f"net/ib{number}", type=32)
    write_files(
        path / "ports/1",
        link_layer="InfiniBand",
        rate="100 Gb/sec (1X NDR)" if "ib-slow" in faults else rate,
        state="1: DOWN" if "ib-down" in faults else "2: INIT" if "no-subnet-manager" in faults else "4: ACTIVE",
        phys_state="2: Polling" if "ib-down" in faults else "5: LinkUp",
    )
    counts = {"link_downed": 5 if "ib-flap" in faults else 0, "symbol_error": 5000 if "ib-errors" in faults else 0}
    write_files(path / "ports/1/counters", port_xmit_data=0, port_rcv_data=0, **counts)
    link(path / "device", device)
    link(sysfs / "class/infiniband" / name, path)


def write_sysfs(sysfs: Path, profile: dict[str, Any], faults: set[str]) -> list[str]:
    """Writes the tree and returns the bus ids of the GPUs in it."""
    write_cpus(sysfs, profile["cpu"])
    governors = {"scaling_governor": "powersave", "scaling_available_governors": "performance powersave"}
    write_files(sysfs / "devices/system/cpu/cpufreq/policy0", **governors)
    if profile.get("secure_boot"):
        write_files(sysfs / "firmware/efi/efivars", **{SECURE_BOOT: "\6\0\0\0\1"})
    gpus, adapters, nvswitches = profile["gpus"], profile["adapters"], profile["nvswitches"]
    bridge = ("060400", "1000", "c030")
    slots = max(gpus["count"], adapters["count"])
    present_gpus = gpus["count"] - 1 if "missing-gpu" in faults else gpus["count"]
    bus_ids = []
    for slot in range(slots):
        bus = 0x10 + slot * 8
        numa = slot * profile["cpu"]["sockets"] // slots
        root_port = write_pci(sysfs, sysfs / f"devices/pci0000:{bus:02x}", f"0000:{bus:02x}:01.0", bridge, numa)
        switch = write_pci(sysfs, root_port, f"0000:{bus + 1:02x}:00.0", bridge, numa)
        ports = [write_pci(sysfs, switch, f"0000:{bus + 2:02x}:{port:02x}.0", bridge, numa) for port in (0, 1)]
        for port in ports:
            write_acs(port, "acs" in faults)
        if slot < present_gpus:
            bus_ids.append(f"0000:{bus + 3:02x}:00.0")
            write_pci(sysfs, ports[0], bus_ids[-1], ("030200", "10de", gpus["device_id"]), numa)
        if slot < adapters["count"]:
            identity = ("020700", "15b3", adapters["device_id"])
            device = write_pci(sysfs, ports[1], f"0000:{bus + 4:02x}:00.0", identity, numa)
            write_adapter(sysfs, device, slot, adapters["rate"], faults & {"no-subnet-manager"} if slot else faults)
    for function in range(profile.get("nvlink_management_ports", 0)):
        identity = ("020700", "15b3", adapters["device_id"])
        device = write_pci(sysfs, sysfs / "devices/pci0000:05", f"0000:05:00.{function}", identity, 0)
        write_files(device, vpd="SMDL=SW_MNG")
        write_adapter(sysfs, device, slots + function, adapters["rate"], set())
    for number in range(nvswitches["count"]):
        identity = ("068000", "10de", nvswitches["device_id"])
        write_pci(sysfs, sysfs / "devices/pci0000:00", f"0000:00:{number + 1:02x}.0", identity, 0)
    return bus_ids


def write_device_nodes(count: int) -> None:
    wanted = {Path(f"/dev/nvidia{minor}"): minor for minor in range(count)}
    wanted[Path("/dev/nvidiactl")] = NVIDIA_CONTROL_MINOR
    for path in set(Path("/dev").glob("nvidia*")) - set(wanted):
        path.unlink()
    for path, minor in wanted.items():
        if not path.exists():
            os.mknod(path, stat.S_IFCHR, os.makedev(NVIDIA_MAJOR, minor))
            path.chmod(0o666)


def describe_gpus(profile: dict[str, Any], bus_ids: list[str]) -> list[dict[str, Any]]:
    """Returns the GPUs as the simulated nvidia-smi reports them."""
    host = socket.gethostname()
    return [
        {**profile["gpus"], "bus_id": bus, "minor": minor, "uuid": f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, host + bus)}"}
        for minor, bus in enumerate(bus_ids)
    ]


def lines_in(directory: str) -> list[str]:
    """Returns the lines of all the .conf files in a directory."""
    return [line for path in Path(directory).glob("*.conf") if path.exists() for line in path.read_text().splitlines()]


def start_driver(profile: dict[str, Any], faults: set[str]) -> None:
    """Simulates a loaded driver, as a cloud image has. With the fault no-driver, the host has nouveau instead."""
    booting = not STATE.exists()
    write_files(STATE / "module")
    if "no-driver" not in faults:
        write_files(STATE / "module/nvidia", version=profile["gpus"]["driver_version"])
        if not SMI.exists():
            link(SMI, HOME / "nvidia_smi.py")
    elif not any(Path("/lib/modules").rglob("nvidia*.ko*")) or booting:
        SMI.unlink(missing_ok=True)
        shutil.rmtree(STATE / "module/nvidia", ignore_errors=True)
        if "blacklist nouveau" not in lines_in("/etc/modprobe.d"):
            write_files(STATE / "module/nouveau")
    if booting:
        cover("/sys/module", STATE / "module")
        for name in ["nvidia", *filter(str.isidentifier, lines_in("/etc/modules-load.d"))]:
            subprocess.run([HOME / "modprobe.py", name], check=False)


def cover(target: str, source: Path) -> None:
    """Mounts `source` read-only over `target`."""
    subprocess.run(["umount", "--quiet", "--lazy", target], check=False)
    subprocess.run(["mount", "--bind", "-o", "ro", str(source), target], check=True)


def main() -> None:
    # The health agent reads all the time, so the new tree is built beside the one in use.
    sysfs = HOME / ("sys.b" if (HOME / "sys").resolve().name == "sys.a" else "sys.a")
    subprocess.run(["umount", "--quiet", "--lazy", "/sys/class"], check=False)
    shutil.rmtree(sysfs, ignore_errors=True)
    # sysfs takes no new directories, so a copy of its class links makes room for the simulated adapters.
    classes = sysfs / "class"
    for entry in Path("/sys/class").glob("*/*"):
        if entry.is_symlink() and not entry.parent.name.startswith("infiniband"):
            link(classes / entry.parent.name / entry.name, entry.readlink())
    (sysfs / "bus/pci/devices").mkdir(parents=True)
    if (HOME / "profile.json").exists():
        profile = json.loads((HOME / "profile.json").read_text())
        faults = {fault.name for fault in HOME.glob("faults/*")}
        bus_ids = write_sysfs(sysfs, profile, faults)
        start_driver(profile, faults)
        write_device_nodes(len(bus_ids))
        (HOME / "gpus.new").write_text(json.dumps(describe_gpus(profile, bus_ids)))
        (HOME / "gpus.new").replace(HOME / "gpus.json")
    (HOME / "sys.new").unlink(missing_ok=True)
    link(HOME / "sys.new", sysfs)
    (HOME / "sys.new").replace(HOME / "sys")
    cover("/sys/class", classes)
    cover("/sys/bus/pci/devices", sysfs / "bus/pci/devices")


if __name__ == "__main__":
    main()
