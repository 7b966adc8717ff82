"""The lab leaves the machine as it found it."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from lab_cluster import eventually

from railyard.lab import system
from railyard.lab.layout import Layout


@pytest.fixture
def layout(monkeypatch):
    monkeypatch.setenv("RAILYARD_LAB", "interrupted")
    yield Layout.from_environment()
    subprocess.run(["railyard", "lab", "down"], check=True)


def machine_state(layout):
    settings = ("net/ipv4/ip_forward", "kernel/pid_max", "kernel/core_pattern", "fs/protected_regular")
    return {
        "containers": system.podman("ps", "--all", "--quiet"),
        "images": system.podman("images", "--quiet"),
        "volumes": system.podman("volume", "ls", "--quiet"),
        "interfaces": sorted(os.listdir("/sys/class/net")),
        "namespaces": sorted(Path("/run/netns").glob("*")),
        "mounts": [line for line in Path("/proc/mounts").read_text().splitlines() if layout.name in line],
        "processes": [
            system.processes_with_argument(str(layout.directory / name)) for name in ("proxy", "build/rootfs.tar")
        ],
        "files": layout.directory.exists(),
        "kernel": [Path("/proc/sys", name).read_text() for name in settings],
    }


@pytest.mark.parametrize("moment", ["build/mmdebstrap.*", "host-keys/gpu01", "proxy/output.log"])
def test_down_clears_up_after_a_killed_up(layout, moment):
    before = machine_state(layout)
    # Past the first moment, the test lab's image spares a build; it also takes the path of a named image.
    image = system.podman(
        "images", "--filter", "label=railyard.lab=test", "--format", "{{.Repository}}:{{.Tag}}"
    ).split()[0]
    options = ["--image", "debian-13" if moment.startswith("build") else image]
    process = subprocess.Popen(["railyard", "lab", "up", *options])
    try:
        eventually(lambda: any(layout.directory.glob(moment)), 300)
    finally:
        process.send_signal(signal.SIGKILL)
        process.wait()
    assert machine_state(layout) != before
    subprocess.run(["railyard", "lab", "down"], check=True)
    assert machine_state(layout) == before


def test_hosts_can_reach_neither_the_machines_settings_nor_the_outside(cluster):
    host = cluster.host("gpu01")
    assert "ro" in host.check_output("findmnt -no OPTIONS /proc/sys").split(",")
    assert host.check_output("find /dev -type b") == ""
    assert host.check_output("ip route show default") == ""
    cap_sys_time = 1 << 25
    assert not int(host.check_output("grep CapBnd /proc/self/status").split()[1], 16) & cap_sys_time
