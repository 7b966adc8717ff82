"""Starts and removes the lab, switches its hosts off and on, and injects faults."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from functools import cached_property

from railyard.errors import RailyardError
from railyard.lab import hosts, image, kubernetes, network, proxy, system
from railyard.lab.host.remedies import REMEDIES
from railyard.lab.inventory import render_inventory
from railyard.lab.layout import SUDO_USER, Layout, address, gateway, host_names
from railyard.lab.stand_ins import mirror

FAULTS = (
    *("xid79", "xid119", "xid13", "missing-gpu", "ecc", "remap-failure", "slowdown", "pcie-width", "nvlink", "fabric"),
    *("driver-mismatch", "no-driver", "hung-tool", "acs", "mount", "disk-full", "slow-gpu", "slow-link"),
    *("ib-down", "ib-slow", "ib-flap", "ib-errors", "no-subnet-manager"),
)
# Other hosts read these from a directory that no host can write to.
SEEN_BY_PEERS = ("slow-gpu", "slow-link")
FAULT_DIRECTORY = "/opt/railyard-lab/faults"


class Lab:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def up(self, gpu_nodes: int, source: str | None, wish: kubernetes.Wish | None = None) -> None:
        """Creates the hosts that are missing and starts those that are off."""
        wanted = host_names(gpu_nodes)
        layout = self.layout
        if wish and not 0 <= wish.nodes <= gpu_nodes:
            raise RailyardError(f"--kubernetes is {wish.nodes}, and the lab has {gpu_nodes} GPU nodes. Raise --nodes.")
        if wish and not re.fullmatch(r"1\.\d+\.\d+", wish.version):
            raise RailyardError(
                f"--kubernetes-version is {wish.version!r}. Write it like {kubernetes.DEFAULT_VERSION}."
            )
        if os.geteuid() != 0:
            print("The lab runs Podman and mmdebstrap through sudo: its hosts need device nodes.", flush=True)
        layout.directory.mkdir(parents=True, exist_ok=True, mode=0o755)
        public_key = hosts.ensure_key(layout.ssh_key)
        source_file = layout.directory / "image"
        source = source or (source_file.read_text() if source_file.exists() else image.DEFAULT_IMAGE)
        tag = image.ensure_image(layout, source)
        source_file.write_text(source)
        mirror.ensure_mirror(layout)
        if wish:
            kubernetes.ensure_mirror(layout, wish.version)
        if wish := kubernetes.remembered(layout, wish):
            wanted += wish.control_plane
        layout.fabric.mkdir(exist_ok=True, mode=0o755)
        existing = self.hosts()
        network.plug_in(layout, self.subnet, wanted)
        for host in wanted:
            if host not in existing:
                hosts.create_host(layout, host, tag, self.subnet)
        addresses = {host: address(self.subnet, host) for host in sorted({*wanted, *existing})}
        layout.known_hosts.write_text(
            "".join(f"{ip} {hosts.ensure_key(hosts.host_key(layout, host))}\n" for host, ip in addresses.items())
        )
        layout.inventory.write_text(render_inventory(layout, addresses, public_key, wish))
        self._start(list(addresses))
        print(f"The lab is up: {', '.join(addresses)}\nInventory: {layout.inventory}")

    def down(self, keep_cache: bool) -> None:
        """Removes the lab. It finds each part by name or label, so it also cleans up after an interrupted `up`."""
        layout = self.layout
        image.remove_unfinished_build(layout)
        try:
            self._remove_containers()
        except RailyardError:  # Podman fails on a container that ends while it is being killed.
            self._remove_containers()
        if system.podman_has("volume", layout.home_volume):
            system.podman("volume", "rm", layout.home_volume)
        mirror.remove_unfinished_keys(layout)
        proxy.stop_proxy(layout)
        network.remove_network(layout)
        if not keep_cache:
            image.remove_images(layout)
        for entry in layout.directory.glob("*"):
            if entry.is_symlink() or not entry.is_dir():
                entry.unlink()
            elif not (keep_cache and entry == layout.cache):
                shutil.rmtree(entry)
        if layout.directory.exists() and not any(layout.directory.iterdir()):
            layout.directory.rmdir()

    def stop(self, host: str) -> None:
        """Switches the host off without a shutdown, as a power cut would."""
        container = self._container(host)
        network.unplug(self.layout, host)
        system.podman("stop", "--time", "0", container)
        if host.startswith("gpu"):
            (self.layout.fabric / host).mkdir(exist_ok=True)
            (self.layout.fabric / host / ".power-cut").write_text(str(time.time()))

    def start(self, host: str) -> None:
        self._container(host)
        self._start([host])

    def fault(self, host: str, kind: str, until: str | None = None) -> None:
        """Injects a fault on a GPU node. `until` is the least of REMEDIES that clears it."""
        if not host.startswith("gpu"):
            raise RailyardError(f"{host} has no GPU or adapter to break. Choose a GPU node, such as gpu01.")
        if until and kind in SEEN_BY_PEERS:
            raise RailyardError(f"Only `railyard lab heal` clears {kind}. Leave --until out.")
        remedy = until if until in REMEDIES else ""
        self._rebuild_hardware(host, f"mkdir -p {FAULT_DIRECTORY}; printf '{remedy}' > {FAULT_DIRECTORY}/{kind}")
        (self.layout.fabric / host).mkdir(exist_ok=True)
        (self.layout.fabric / host / kind).touch()

    def heal(self, host: str) -> None:
        """Clears all the host's faults."""
        self._rebuild_hardware(host, f"rm -rf {FAULT_DIRECTORY}")
        shutil.rmtree(self.layout.fabric / host, ignore_errors=True)

    def ssh_command(self, host: str, user: str, command: list[str]) -> list[str]:
        self._require_on(host)
        return self._ssh(host, user, command)

    def hosts(self) -> list[str]:
        names = (name.removeprefix(self.layout.container("")) for name in self._containers())
        return sorted(name for name in names if name != "builder" and not name.endswith(".new"))

    @cached_property
    def subnet(self) -> str:
        return network.ensure_subnet(self.layout)

    def _start(self, names: list[str]) -> None:
        network.plug_in(self.layout, self.subnet, names)
        system.podman("start", *(self.layout.container(host) for host in names))
        proxy.start_proxy(self.layout, gateway(self.subnet))
        for host in names:
            self._wait_for_ssh(host)

    def _wait_for_ssh(self, host: str) -> None:
        probe = self._ssh(host, SUDO_USER, ["systemctl", "is-active", hosts.HARDWARE_UNIT])
        system.wait_until(
            lambda: subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0,
            120,
            f"{host} did not boot. See `sudo podman exec {self.layout.container(host)} journalctl -b`.",
        )

    def _ssh(self, host: str, user: str, command: list[str]) -> list[str]:
        options = [*self.layout.ssh_options(), "-o", "BatchMode=yes", "-o", "ConnectTimeout=10"]
        login = ["-i", str(self.layout.ssh_key), "-l", user, address(self.subnet, host)]
        return [system.find_program("ssh"), *options, *login, "--", *command]

    def _rebuild_hardware(self, host: str, script: str) -> None:
        self._require_on(host)
        rebuild = "/opt/railyard-lab/hardware.py; /opt/railyard-lab/faults.py"
        system.podman("exec", self.layout.container(host), "sh", "-ec", f"{script}; {rebuild}")

    def _containers(self) -> list[str]:
        return system.podman("ps", "--all", "--filter", f"label={self.layout.label}", "--format", "{{.Names}}").split()

    def _remove_containers(self) -> None:
        if containers := self._containers():
            system.podman("rm", "--force", "--time", "0", "--volumes", *containers)

    def _container(self, host: str) -> str:
        known = self.hosts()
        if not known:
            raise RailyardError("There is no lab. Start one with `railyard lab up`.")
        if host not in known:
            raise RailyardError(f"The lab has no host {host!r}. Its hosts: {', '.join(known)}.")
        return self.layout.container(host)

    def _is_on(self, host: str) -> bool:
        return system.podman("inspect", "--format", "{{.State.Running}}", self._container(host)).strip() == "true"

    def _require_on(self, host: str) -> None:
        if not self._is_on(host):
            raise RailyardError(f"{host} is switched off. Run `railyard lab start {host}`.")
