"""The package proxy, which is the lab hosts' only way out of their internal network."""

from __future__ import annotations

import os
import socket
import subprocess

from railyard.lab import system
from railyard.lab.layout import PROXY_PORT, Layout


def start_proxy(layout: Layout, address: str) -> None:
    directory = layout.directory / "proxy"
    if system.processes_with_argument(str(directory)):
        return
    directory.mkdir(exist_ok=True)
    layout.cache.mkdir(exist_ok=True)
    # The packaged configuration would listen everywhere and swap the hosts' mirror for another.
    settings = {"CacheDir": layout.cache, "LogDir": directory, "BindAddress": address, "Port": PROXY_PORT}
    if upstream := os.environ.get("http_proxy"):
        settings["Proxy"] = upstream
    (directory / "acng.conf").write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
    log = directory / "output.log"
    with log.open("wb") as output:
        subprocess.Popen(
            [system.find_program("apt-cacher-ng"), "-c", str(directory), "ForeGround=1"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    system.wait_until(lambda: _listens(address), 15, f"The package proxy did not start. See {log}.")


def stop_proxy(layout: Layout) -> None:
    system.kill_processes_with_argument(str(layout.directory / "proxy"))


def _listens(address: str) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, PROXY_PORT)) == 0
