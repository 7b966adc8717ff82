"""Everything that a run would fetch from outside the cluster, with the variable that names a mirror for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .inputs import Host, Inputs

ARCHIVE = "the system's own apt archive"


def listed(hosts: list[Host], plans: Mapping[str, dict[str, Any]], inputs: Inputs) -> list[str]:
    found = {ARCHIVE: "the host's apt sources"}
    found |= {image["source"]: "enroot_images" for image in inputs.settings["enroot_images"]}
    for host in hosts:
        mirrors = {name: url.rstrip("/") for name, url in host.settings.items() if name.endswith("_url") and url}
        for url, variable in _of_host(host, plans[host.inventory_name]):
            fitting = (name for name, base in mirrors.items() if url.startswith(base))
            found[url] = variable or max(fitting, key=lambda name: len(mirrors[name]), default="its own variable")
    return [f"{url} (mirror: {variable})" for url, variable in found.items()]


def _of_host(host: Host, plan: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """An empty variable is to be found from the address."""
    settings, containers, weka = host.settings, plan["containers"], plan["storage"]["weka"]
    for part in filter(None, (plan["repositories"], containers, plan["monitoring"] and plan["monitoring"]["grafana"])):
        yield from ((download["url"], "") for download in part["downloads"])
        lines = (line for file in part["files"] for line in file["content"].splitlines())
        yield from ((line.removeprefix("URIs: "), "") for line in lines if line.startswith("URIs: "))
    yield from ((download["url"], "weka_installer_url") for download in (weka["downloads"] if weka else []))
    for name in ("slurm_repository", "lustre_repository"):
        if settings[name]:
            yield settings[name]["url"], name
    if containers["enroot"] and not host.package_files["pyxis"]:
        yield f"{settings['pyxis_url']}/v{settings['pyxis_version']}.tar.gz", "pyxis_url"
    if plan["builds_nccl_tests"]:
        yield f"{settings['nccl_tests_url']}/v{settings['nccl_tests_version']}.tar.gz", "nccl_tests_url"
    for name in ("transport_url", "module_url", "plugin_image", "rxdm_image") if containers["tcpxo"] else ():
        yield settings[f"tcpxo_{name}"], f"tcpxo_{name}"
