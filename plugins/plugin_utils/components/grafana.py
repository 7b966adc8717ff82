"""Grafana on the monitoring host."""

from __future__ import annotations

from typing import TypedDict

from ..planning import apt_sources, monitored
from ..planning.component import Component, Setback
from ..planning.context import HostContext
from ..planning.entries import Download, File
from ..planning.shapes import SHA256, URL


class Plan(TypedDict):
    # Its repository, unless the host has that already.
    downloads: list[Download]
    files: list[File]
    address: str
    port: int


def plan_host(context: HostContext) -> Plan | None:
    settings, sources = context.host.settings, apt_sources.Sources(context)
    if not (monitored.is_server(context) and settings["grafana_enabled"]):
        return None
    base, key = settings["grafana_url"].rstrip("/"), f"{apt_sources.KEYS}/railyard-grafana.asc"
    if base not in context.host.stack["apt_urls"]:
        sources.download(f"{base}/gpg.key", key, settings["grafana_key_sha256"], "grafana_key_sha256", "grafana_url")
        sources.add("grafana", base, "stable", key, "grafana_url", ["main"])
    return Plan(
        downloads=sources.downloads, files=sources.files, address=context.address, port=settings["grafana_port"]
    )


COMPONENT = Component(
    plan_host=plan_host,
    shapes={"grafana_key_sha256": SHA256, "grafana_url": URL},
    ranges={"grafana_port": (1024, 65535)},
    optional_results={
        "grafana_fetched": Setback(
            "Grafana is not set up", "Name a mirror in grafana_url, or set grafana_enabled: false."
        )
    },
)
