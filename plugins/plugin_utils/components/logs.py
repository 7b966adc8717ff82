"""Sending every host's logs to the monitoring host, and from there to Elasticsearch."""

from __future__ import annotations

from typing import TypedDict

from ..planning import monitored
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.shapes import LABEL, Shape


class Elasticsearch(TypedDict):
    """Its password is in no plan."""

    url: str
    index: str
    user: str | None


class Plan(TypedDict):
    server_address: str
    is_server: bool
    packages: list[str]
    keep_days: int
    elasticsearch: Elasticsearch | None


def plan_host(context: HostContext) -> Plan | None:
    settings, server = context.host.settings, context.inputs.monitor
    if server is None or server not in context.addresses or not settings["logs_enabled"]:
        return None
    packages, elasticsearch = ["rsyslog", "logrotate"], None
    if monitored.is_server(context) and settings["logs_elasticsearch_url"]:
        packages.append("rsyslog-elasticsearch")
        elasticsearch = Elasticsearch(
            url=settings["logs_elasticsearch_url"],
            index=settings["logs_elasticsearch_index"],
            user=settings["logs_elasticsearch_user"],
        )
    return Plan(
        server_address=context.addresses[server],
        is_server=monitored.is_server(context),
        packages=packages,
        keep_days=settings["logs_keep_days"],
        elasticsearch=elasticsearch,
    )


COMPONENT = Component(
    plan_host=plan_host,
    shapes={
        "logs_elasticsearch_url": Shape(r"https?://[\w.-]+(:\d+)?/?", "Write it like https://search.example.com:9200."),
        "logs_elasticsearch_index": LABEL,
    },
    ranges={"logs_keep_days": (1, 3650)},
)
